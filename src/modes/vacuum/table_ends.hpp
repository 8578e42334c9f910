// The steps before and after a table's passes, each by one worker.
#pragma once

#include "modes/vacuum/block_map.hpp"
#include "modes/vacuum/table_access.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// Loads both maps into `blocks`, and marks the blocks that the scan wants.
void open_table(TableAccess& table, BlockMap blocks, TableTally& tally);

// Finds the empty tail, writes both maps, and completes the tally. After a stop it still records
// the pages that were finished, so that a rerun skips them. Only a dry run fills in `slices`.
void close_table(TableAccess& table, BlockMap blocks, TableTally& tally, std::span<Slice> slices,
                 bool finished);

}  // namespace pgpvac::vacuum
