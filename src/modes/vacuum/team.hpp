// The workers that vacuum a table together, and what they share. All workers form one team for the
// large tables, and each is a team of one for small tables.
#pragma once

#include "commit/shadows.hpp"
#include "index/vacuumer.hpp"
#include "modes/vacuum/block_map.hpp"
#include "modes/vacuum/phase.hpp"
#include "modes/vacuum/time_budget.hpp"
#include "tidset/tid_set.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::vacuum {

// What any worker may tell the others during a phase.
struct Signals {
  std::atomic<PassEnd> end;
  std::atomic<bool> keep_dead;  // no dead pointer of this table may be freed any more
  bool has_seen_all;            // so the scan is at the postponed pages; set inside the barrier

  void end_early(PassEnd reason) { workers::raise_to(end, reason); }
};

// Make it before forking its workers.
struct Team {
  struct Shared {
    workers::Barrier barrier;
    workers::Mutex tally_lock;
    // These change only inside the barrier, so all workers act on the same decision.
    TableState state;
    std::int64_t phase_start;  // on the steady clock
    TimeBudget budget;
    double pause_at;  // the phase is paused when the run has that many seconds left
    bool gave_way;    // the table was left for the sake of the next ones
    unsigned laps;    // how often the scan's cursor was set to another place
    bool has_leapt;   // it has passed over pages that the scan has not seen

    workers::Effort effort;  // since the last barrier; under the tally's lock

    // The scan has a cursor of its own, as it goes on from there after a pass over the indexes.
    alignas(64) workers::ChunkCursor scan_cursor;
    alignas(64) workers::ChunkCursor pass_cursor;
    alignas(64) Signals signals;
  };

  Team(MutableBytes tree_memory, std::size_t most_heap_blocks, std::size_t most_index_blocks)
      : tree(tree_memory),
        block_flags(most_heap_blocks),
        free_space(most_heap_blocks),
        index_pages(most_index_blocks) {}

  BlockMap blocks_before(BlockNumber end) const {
    return {block_flags.span().first(end.value), free_space.span().first(end.value)};
  }

  unsigned size = 1;
  workers::Shared<Shared> shared;
  tidset::TidSet tree;
  workers::SharedArray<std::uint8_t> block_flags;
  workers::SharedArray<std::uint8_t> free_space;
  workers::SharedArray<index::PageState> index_pages;
  std::optional<commit::Shadows> shadows;  // for its unlogged tables
};

}  // namespace pgpvac::vacuum
