// Sampling one table's heap.
#pragma once

#include "heap/packing.hpp"
#include "modes/estimate/coverage.hpp"
#include "modes/estimate/page_visits.hpp"

namespace pgpvac::estimate {

class HeapSample {
 public:
  // Takes a sample of about `pages` pages.
  HeapSample(PageVisits& visits, const Target& target, std::uint32_t pages);

  const HeapFigures& figures() const { return figures_; }
  // The chance that an index entry which leads to that block is dead, going by the nearest page of
  // the sample.
  double dead_share_at(BlockNumber block) const;

 private:
  struct SampledPage {
    BlockNumber block;
    float dead_share = 0;
    bool had_dead = false;
    bool is_empty = true;  // afterwards
  };

  // The counts of `blocks`, scaled to `stands_for` pages.
  HeapCounts count(std::span<const BlockNumber> blocks, double stands_for);
  SampledPage count_page(BlockNumber block, PageView page, HeapCounts& counts);
  void count_vacuum(BlockNumber block, PageView page, const heap::PagePlan& plan,
                    HeapCounts& counts);
  void count_rewrite(PageView page, const heap::PagePlan& plan, HeapCounts& counts);
  void count_slices();
  void add_eager_scan(std::uint32_t pages);
  bool becomes_empty(BlockNumber block);
  BlockNumber find_new_end();
  double measure_cached_share() const;

  PageVisits& visits_;
  const Target& target_;
  const heap::Rules rules_;
  Coverage coverage_;
  heap::PagePlanner planner_;
  std::vector<SampledPage> sampled_;  // in the order of their blocks
  HeapFigures figures_;
  std::vector<heap::RowRun> row_runs_;
  std::size_t open_page_bytes_ = 0;  // of the new page that a rewrite is filling
};

}  // namespace pgpvac::estimate
