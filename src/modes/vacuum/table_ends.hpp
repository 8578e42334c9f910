// The steps before and after a table's passes, each by one worker.
#pragma once

#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

// Loads both maps into the workspace, and marks the blocks that the scan wants.
void open_table(const Assignment& work);

// Finds the empty tail, writes both maps, and completes the tally. After a stop it still records
// the pages that were finished, so that a rerun skips them.
void close_table(const Assignment& work, bool finished);

}  // namespace pgpvac::vacuum
