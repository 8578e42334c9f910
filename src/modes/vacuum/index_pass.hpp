// One worker's share of a pass over a table's indexes.
#pragma once

#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

// By one worker: settles which indexes the pass sweeps, and returns whether there are any. With no
// dead TID, those are the ones that ask for it. An index that is not what the catalog says makes
// the table keep its dead pointers.
bool choose_indexes(const Assignment& work, bool has_dead);

// Claims block ranges of all the chosen indexes from the pass cursor.
void sweep_indexes(const Assignment& work);

// After all sweeps. Claims whole indexes from the pass cursor, for the steps that span pages.
// The last pass also unlinks empty pages and writes the free space map.
void conclude_indexes(const Assignment& work, bool last_pass);

}  // namespace pgpvac::vacuum
