// Telling pages that were never used from pages that were lost. A vacuum offers the former for
// reuse and cuts them off. Doing so with the latter would wipe out the traces of their rows.
#pragma once

#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

// Reports a file that is shorter than the table's map or indexes remember. The indexes are read
// only if pg_class or a sweep gives a reason.
bool is_cut_off(const Assignment& work);

// After the scan. Each page of zeros that it met is either finished as an empty one, or reported.
void settle_zero_pages(const Assignment& work);

}  // namespace pgpvac::vacuum
