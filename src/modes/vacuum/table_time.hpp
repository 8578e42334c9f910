// What a table's time budget starts from, and what the run learns from it in the end.
#pragma once

#include "modes/vacuum/block_map.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/time_budget.hpp"

namespace pgpvac::vacuum {

// `blocks` are as open_table() has left them.
TableSize size_of(const TableJob& job, BlockMap blocks, bool is_last);

// Enters in the tally the longest step that a run needs for this table, unless it is done.
void note_what_was_cut(const TableJob& job, BlockMap blocks, const TimeBudget& budget,
                       Backlog backlog, bool finished, TableTally& tally);

// For the leader, once the workers have ended. `seconds` is the time that they had.
std::vector<workers::Shortfall> find_shortfalls(const Plan& plan, const Tallies& tallies,
                                                workers::Pace fastest, double seconds);

}  // namespace pgpvac::vacuum
