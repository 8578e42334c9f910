// One worker's share of the passes over a table's heap.
#pragma once

#include "heap/rewrite.hpp"
#include "modes/vacuum/worker.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::vacuum {

inline constexpr std::uint32_t kEagerRegionBlocks = 4096;

class HeapPass {
 public:
  explicit HeapPass(const Assignment& work);

  // Freezes some all-visible pages that the scan would skip, region by region.
  void scan_eagerly();
  // Finishes each wanted page, or adds its dead TIDs to the tree. It ends early when the tree is
  // full, and the next call goes on from there.
  void scan();
  // Finishes the pages that are in the tree.
  void reap(heap::DeadPointers dead_pointers);

 private:
  // Calls `visit` for the blocks of `range` that have `flag`, and takes them off the range, until
  // it returns false or the run stops. Returns whether the range was completed.
  template <typename Visit>
  bool for_each_page(BlockRange& range, std::uint8_t flag, Visit visit);
  BlockRange next_flagged(BlockRange range, std::uint8_t flag) const;

  // Null if the page is all zero or damaged, either of which is noted here, or if the run stops.
  const heap::PagePlan* plan(BlockNumber block, PageView page);
  bool scan_page(BlockNumber block, PageView page, tidset::Builder& tree);
  void scan_region_eagerly(BlockRange region);
  void report_wrong_marks(BlockNumber block, PageView page, const heap::PagePlan& plan) const;
  void finish(BlockNumber block, PageView page, const heap::PagePlan& plan,
              heap::DeadPointers dead_pointers);
  void publish_counts();

  const Assignment& work_;
  std::span<std::uint8_t> flags_;
  storage::ForkReader reader_;
  heap::PagePlanner planner_;
  Lsn last_record_;       // of the WAL, as the server left it
  BlockRange unscanned_;  // the rest of the claim
  HeapCounts counts_;
};

}  // namespace pgpvac::vacuum
