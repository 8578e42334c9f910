// What workers count, in shared memory. The leader turns it into catalog updates and a result.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "heap/page_plan.hpp"
#include "modes/vacuum/plan.hpp"
#include "pgpvac/report.hpp"
#include "workers/pace.hpp"

namespace pgpvac::vacuum {

// Each worker counts in its own, and adds it to the table's between passes.
struct HeapCounts {
  std::uint64_t pages_scanned = 0;
  std::uint64_t pages_eager_scanned = 0;
  std::uint64_t pages_postponed = 0;
  std::uint64_t pages_written = 0;
  std::uint64_t removed = 0;
  std::uint64_t frozen = 0;
  std::uint64_t live = 0;
  std::uint64_t not_removable = 0;
  std::uint64_t dead_pointers_kept = 0;
  std::uint64_t bytes_freed = 0;
  heap::Unfrozen unfrozen;
  // Queries on a standby must have seen these XIDs end before index entries go, and before map
  // bits are set.
  Xid removal_horizon;
  Xid visibility_horizon;
  Xid plain_horizon;  // the visibility horizon of the plain pages that the scan has deferred

  void add(const HeapCounts& other) {
    pages_scanned += other.pages_scanned;
    pages_eager_scanned += other.pages_eager_scanned;
    pages_postponed += other.pages_postponed;
    pages_written += other.pages_written;
    removed += other.removed;
    frozen += other.frozen;
    live += other.live;
    not_removable += other.not_removable;
    dead_pointers_kept += other.dead_pointers_kept;
    bytes_freed += other.bytes_freed;
    unfrozen.note(other.unfrozen);
    removal_horizon = newer(removal_horizon, other.removal_horizon);
    visibility_horizon = newer(visibility_horizon, other.visibility_horizon);
    plain_horizon = newer(plain_horizon, other.plain_horizon);
  }
};

struct TableTally {
  HeapCounts heap;
  bool finished;  // every page that it wanted was seen to, or found damaged
  bool covered;   // no page is left unread that may hold an unfrozen XID
  bool failsafe;
  bool out_of_time;  // it keeps its dead pointers, as the time limit had no room for the indexes
  bool cut_off;      // its file has lost pages, so its maps, length and statistics stay
  std::atomic<bool> indexed_past_end;  // a sweep has met such an entry
  std::uint32_t pages_left;  // of those that it wanted. In a finished table, they are damaged
  BlockNumber new_end;
  std::uint64_t free_bytes;  // before `new_end`, as the free space map has them
  std::uint32_t all_visible;
  std::uint32_t all_frozen;
  std::atomic<std::uint64_t> map_pages_written;  // its indexes' too
  std::uint64_t index_passes;
  std::uint64_t tree_bytes;
  PhaseTimes seconds;
  // What the time limit has cut, and how long that takes. Zero seconds if it has cut nothing.
  workers::Shortfall::Step cut_step;
  double cut_seconds;
  double seconds_granted;  // what the run had left when the table was begun

  // A rerun has nothing left to do on it.
  bool is_done() const { return finished && !out_of_time; }
};

struct IndexTally {
  std::atomic<std::uint64_t> pages_written;
  std::atomic<std::uint64_t> removed;
  std::atomic<std::uint64_t> remaining;  // in the latest pass
  std::atomic<std::uint64_t> link_sum;   // likewise
  std::atomic<bool> damaged;
  bool in_pass;          // the current pass sweeps it
  bool cleaned;          // its latest pass was completed, with the check of its links
  bool links_unchecked;  // that check was cut short
  bool has_many_empty_leaves;
  std::atomic<std::uint32_t> pages_deleted;
};

// Make it before forking.
class Tallies {
 public:
  explicit Tallies(const Plan& plan)
      : tables_(plan.tables.size()), slices_(plan.tables.size()), indexes_(plan.index_count) {}

  TableTally& of(const TableJob& job) const { return tables_[job.number]; }
  IndexTally& of(const IndexJob& index) const { return indexes_[index.number]; }
  std::span<Slice> slices_of(const TableJob& job) const { return slices_[job.number]; }

  bool has_deleted_index_pages() const {
    return std::ranges::any_of(indexes_.span(),
                               [](const IndexTally& index) { return index.pages_deleted > 0; });
  }

 private:
  workers::SharedArray<TableTally> tables_;
  // Only a dry run counts these, so they lie apart, in memory that no other run touches.
  workers::SharedArray<std::array<Slice, 32>> slices_;
  workers::SharedArray<IndexTally> indexes_;
};

}  // namespace pgpvac::vacuum
