// Taking one table through its phases. Every worker of a team runs this same code: it does its
// share of a phase, and then meets the others at a barrier, where one of them starts the next.
#pragma once

#include "modes/vacuum/table_access.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/team.hpp"

namespace pgpvac::vacuum {

struct Member {
  Team& team;
  unsigned rank;               // in the team, from zero
  std::uint32_t chunk_blocks;  // the most that it claims at once
};

struct TableProgress {
  workers::ProgressCounters& counters;
  bool counts_as_table;
};

// What the table's time budget must know of the run.
struct TableTiming {
  workers::Pace fastest;  // that the cost delay allows
  bool is_last;
};

// Returns false, to the whole team alike, if a request to stop has left the table unfinished.
bool vacuum_table(TableAccess& table, Member member, const Tallies& tallies, TableProgress progress,
                  TableTiming timing);

}  // namespace pgpvac::vacuum
