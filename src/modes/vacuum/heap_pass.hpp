// One worker's share of the passes over a table's heap. A page is written at most once: either the
// scan finishes it, or it stays untouched until its dead TIDs have left the indexes.
#pragma once

#include "heap/rewrite.hpp"
#include "modes/vacuum/table_access.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/team.hpp"

namespace pgpvac::vacuum {

inline constexpr std::uint32_t kEagerRegionBlocks = 4096;  // EAGER_SCAN_REGION_SIZE, vacuumlazy.c

class HeapPass {
 public:
  HeapPass(const TableAccess& table, BlockMap blocks, tidset::TidSet& tree, Signals& signals);
  HeapPass(const HeapPass&) = delete;
  HeapPass& operator=(const HeapPass&) = delete;

  // Freezes some all-visible pages that the scan would skip. The cursor deals out regions.
  void scan_eagerly(workers::ChunkCursor& regions);
  // Finishes each wanted page, or adds its dead TIDs to the tree. It ends early when the tree is
  // full, and a later call with the same loop goes on from there. It postpones some pages, and
  // takes only those once Signals::has_seen_all is set.
  void scan(workers::BlockLoop& loop);
  // Finishes the pages that are in the tree. `scanned` is what all workers have counted so far.
  void reap(workers::BlockLoop loop, heap::DeadPointers dead_pointers, const HeapCounts& scanned);

  void close_file() { file_.close(); }

  // What it has counted since the last call.
  HeapCounts take_counts() { return std::exchange(counts_, {}); }

 private:
  // storage::scan_blocks() for the blocks that have all of the flags `with`, and none of `without`.
  template <typename Visit>
  bool for_each_page(BlockRange& range, std::uint8_t with, std::uint8_t without, Visit visit);

  // Null if the page is all zero or damaged, either of which is noted here, or if the run stops.
  template <typename Make>
  const heap::PagePlan* plan_by(const storage::PageOrDamage& read, Make make);
  const heap::PagePlan* plan(const storage::PageOrDamage& read);
  bool scan_would_write(BlockNumber block);
  bool scan_page(const storage::PageOrDamage& read, tidset::Builder& tree);
  void scan_region_eagerly(BlockRange region);
  void report_wrong_marks(BlockNumber block, PageView page, const heap::PagePlan& plan) const;
  // `read` is the page that `plan` was made from, so it has been verified.
  void finish(const storage::PageOrDamage& read, const heap::PagePlan& plan,
              heap::DeadPointers dead_pointers);

  const TableAccess& table_;
  const TableJob& job_;
  BlockMap blocks_;
  tidset::TidSet& tree_;
  Signals& signals_;
  storage::PageReader file_;
  commit::ForkStore store_;
  heap::PagePlanner planner_;
  Lsn last_record_;  // of the WAL, as the server left it
  HeapCounts counts_;
  bool has_scanned_ = false;
};

}  // namespace pgpvac::vacuum
