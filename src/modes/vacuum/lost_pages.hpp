// Telling pages that were never used from pages that were lost. A vacuum offers the former for
// reuse and truncates them. Doing so with the latter would wipe out the traces of their rows.
#pragma once

#include "modes/vacuum/block_map.hpp"
#include "modes/vacuum/table_access.hpp"

namespace pgpvac::vacuum {

// Reports a file that is shorter than the table's map or indexes remember. The indexes are read
// only if pg_class gives a reason, or if a sweep has met an entry past the end.
bool is_cut_off(TableAccess& table, bool indexed_past_end);

// After the scan. Each page of zeros that it met is either finished as an empty one, or reported.
void resolve_zero_pages(TableAccess& table, BlockMap blocks);

}  // namespace pgpvac::vacuum
