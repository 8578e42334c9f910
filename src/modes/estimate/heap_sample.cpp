#include "modes/estimate/heap_sample.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "format/maps.hpp"
#include "heap/rewrite.hpp"
#include "heap/thresholds.hpp"

namespace pgpvac::estimate {
namespace {

using heap::DeadPointers;

heap::Rules rules_for_sample(heap::Rules rules, const mvcc::Transactions& transactions) {
  rules.trusts_hints = true;
  if (!transactions.is_unsettled()) return rules;
  // A running server's pages can be newer than any XID that was known beforehand, and the real run
  // comes later still. They can also be older than the relfrozenxid on disk.
  for (Xid* limit : {&rules.cutoffs.oldest_xmin, &rules.freeze_limit}) {
    if (*limit == transactions.next_xid().xid()) *limit = transactions.xid_limit();
  }
  rules.cutoffs.frozen_xid = {};
  rules.cutoffs.min_multi = {};
  return rules;
}

}  // namespace

void HeapCounts::add(const HeapCounts& other, double weight) {
  for (const auto count :
       {&HeapCounts::pages, &HeapCounts::pages_written, &HeapCounts::pages_with_dead_pointers,
        &HeapCounts::all_visible, &HeapCounts::all_frozen, &HeapCounts::removed,
        &HeapCounts::frozen, &HeapCounts::live, &HeapCounts::not_removable,
        &HeapCounts::dead_pointers, &HeapCounts::bytes_freed, &HeapCounts::rows,
        &HeapCounts::packed_pages, &HeapCounts::dropped_toast_bytes}) {
    this->*count += other.*count * weight;
  }
  images.add(other.images, weight);
}

HeapSample::HeapSample(PageVisits& visits, const Target& target, std::uint32_t pages)
    : visits_(visits),
      target_(target),
      rules_(rules_for_sample(target.rules, visits.cluster().transactions)),
      coverage_(visits.cluster(), target),
      planner_(rules_, visits.cluster().transactions),
      figures_{
          .keeps_dead = target.keeps_dead,
          .skips_unfrozen_pages = coverage_.skipped().size() > coverage_.frozen_pages_skipped(),
          .pages_skipped = coverage_.skipped().size(),
          .frozen_pages_skipped = coverage_.frozen_pages_skipped(),
          .new_end = target.end,
          .slices = coverage_.slices(),
          .cached_share = measure_cached_share()} {
  const BlockSet& wanted = coverage_.wanted();
  const std::vector<BlockNumber> blocks = wanted.spread(pages, target.ref.table->oid.value);
  figures_.counts = count(blocks, wanted.size());

  // The vacuum leaves the indexes alone if few pages have dead pointers. Its work on those pages is
  // then another.
  const double with_dead = figures_.counts.pages_with_dead_pointers;
  const std::uint32_t too_many = target.end.value / heap::kPagesPerBypassedPage;
  if (target.may_bypass_indexes && !target.keeps_dead && with_dead > 0 && with_dead < too_many) {
    std::vector<BlockNumber> readable;
    for (const SampledPage& page : std::exchange(sampled_, {})) readable.push_back(page.block);
    figures_.keeps_dead = true;
    figures_.counts = count(readable, wanted.size());
  }
  figures_.pages_sampled = static_cast<std::uint32_t>(sampled_.size());
  if (target.columns != nullptr) return;
  count_slices();
  if (target.truncates) figures_.new_end = find_new_end();
  add_eager_scan(std::max(pages / 4, 1U));
}

HeapCounts HeapSample::count(std::span<const BlockNumber> blocks, double stands_for) {
  HeapCounts seen;
  visits_.visit(target_.ref, blocks, [&](BlockNumber block, PageView page) {
    sampled_.push_back(count_page(block, page, seen));
    ++seen.pages;
  });
  HeapCounts scaled;
  if (seen.pages > 0) scaled.add(seen, stands_for / seen.pages);
  scaled.pages = stands_for;
  return scaled;
}

HeapSample::SampledPage HeapSample::count_page(BlockNumber block, PageView page,
                                               HeapCounts& counts) {
  if (page.is_new()) return {block};
  const heap::PagePlan& plan = planner_.plan(page);
  if (target_.columns != nullptr) {
    count_rewrite(page, plan, counts);
  } else {
    count_vacuum(block, page, plan, counts);
  }
  const unsigned dead = plan.dead_pointers.size();
  counts.live += plan.live;
  counts.not_removable += plan.not_removable;
  counts.dead_pointers += dead;
  counts.pages_with_dead_pointers += dead > 0 ? 1 : 0;
  return {.block = block,
          .dead_share = static_cast<float>(dead) /
                        static_cast<float>(std::max(dead + plan.survivors.size(), 1U)),
          .had_dead = dead > 0 || !plan.removed.empty(),
          .is_empty = plan.survivors.empty() && (dead == 0 || !figures_.keeps_dead)};
}

void HeapSample::count_vacuum(BlockNumber block, PageView page, const heap::PagePlan& plan,
                              HeapCounts& counts) {
  const DeadPointers dead = figures_.keeps_dead ? DeadPointers::keep : DeadPointers::free;
  const bool all_visible = heap::becomes_all_visible(plan, dead);
  // A page whose bit in the visibility map gets set is written too.
  const bool is_written =
      heap::needs_rewrite(page, plan, dead) ||
      (all_visible && (coverage_.visibility_bits(block) & visibility_map::kAllVisible) == 0);
  const heap::Unfrozen& unfrozen = is_written ? plan.unfrozen_when_written : plan.unfrozen_now;
  figures_.unfrozen.note(unfrozen);
  counts.all_visible += all_visible ? 1 : 0;
  counts.all_frozen += all_visible && unfrozen.none() ? 1 : 0;
  if (!is_written) return;
  Page result;
  counts.frozen += heap::rewrite(page, plan, rules_, dead, result);
  counts.removed += plan.removed.size();
  counts.bytes_freed +=
      (result.view().upper() - result.view().lower()) - (page.upper() - page.lower());
  ++counts.pages_written;
  counts.images.add(visits_.image_of(result.view()), 1);
}

// The rows of the sample are packed as if they followed each other, which also shows how much of
// each new page their sizes leave unused.
void HeapSample::count_rewrite(PageView page, const heap::PagePlan& plan, HeapCounts& counts) {
  const heap::StayingRows rows(page, plan, *target_.columns);
  row_runs_.clear();
  rows.measure(rows.roots(), row_runs_);
  if (target_.columns->has_dropped()) {
    rows.for_each_toast_pointer([&](const heap::ToastUse& use) {
      if (use.is_dropped) counts.dropped_toast_bytes += use.pointer.stored_size();
    });
  }
  const std::size_t room = heap::room_under(target_.ref.table->fillfactor().value_or(100));
  const auto share_of = [room](std::size_t bytes) {
    return std::min(1.0, static_cast<double>(bytes) / static_cast<double>(room));
  };
  counts.packed_pages -= share_of(open_page_bytes_);
  for (const heap::RowRun run : row_runs_) {
    for (unsigned i = 0; i < run.count; ++i) {
      if (open_page_bytes_ > 0 && open_page_bytes_ + run.room > room) {
        ++counts.packed_pages;
        open_page_bytes_ = 0;
      }
      open_page_bytes_ += run.room;
    }
  }
  counts.packed_pages += share_of(open_page_bytes_);
  counts.rows += rows.roots().size();
  counts.removed += plan.removed.size();
  counts.frozen += plan.newly_frozen;
  counts.all_frozen += rows.all_frozen() ? 1 : 0;
  figures_.unfrozen.note(plan.unfrozen_when_written);
}

void HeapSample::count_slices() {
  std::array<double, kSlices> with_dead{};
  for (const SampledPage& page : sampled_) {
    if (page.had_dead)
      with_dead[coverage_.slice_of(page.block)] += figures_.counts.pages / figures_.pages_sampled;
  }
  for (std::size_t i = 0; i < kSlices; ++i) {
    Slice& slice = figures_.slices[i];
    slice.pages_with_dead =
        static_cast<std::uint32_t>(std::min<double>(slice.pages, std::round(with_dead[i])));
  }
}

// In each region, the vacuum tries pages that are all-visible but not frozen, until it has frozen a
// fifth of them or has failed on too many.
void HeapSample::add_eager_scan(std::uint32_t pages) {
  if (target_.eager_failure_rate == 0 || !figures_.skips_unfrozen_pages) return;
  std::vector<BlockNumber> blocks = coverage_.skipped().spread(pages, target_.ref.table->oid.value);
  std::erase_if(blocks, [&](BlockNumber block) {
    return coverage_.visibility_bits(block) != visibility_map::kAllVisible;
  });
  const double candidates = figures_.pages_skipped - figures_.frozen_pages_skipped;
  const std::size_t wanted_pages = sampled_.size();
  const HeapCounts all = count(blocks, candidates);
  const bool has_seen_any = sampled_.size() > wanted_pages;
  sampled_.resize(wanted_pages);
  if (!has_seen_any) return;

  const double most_successes = candidates / 5;
  const double most_failures = target_.eager_failure_rate * figures_.pages_skipped;
  const double tried_share = 1 / std::max({all.all_frozen / most_successes,
                                           (candidates - all.all_frozen) / most_failures, 1.0});
  figures_.counts.add(all, tried_share);
  figures_.pages_eager_scanned = candidates * tried_share;
}

bool HeapSample::becomes_empty(BlockNumber block) {
  const auto known = std::ranges::lower_bound(sampled_, block, {}, &SampledPage::block);
  if (known != sampled_.end() && known->block == block) return known->is_empty;
  bool is_empty = false;
  visits_.visit(target_.ref, {&block, 1}, [&](BlockNumber, PageView page) {
    const heap::PagePlan* plan = page.is_new() ? nullptr : &planner_.plan(page);
    is_empty = plan == nullptr ||
               (plan->survivors.empty() && (plan->dead_pointers.empty() || !figures_.keeps_dead));
  });
  return is_empty;
}

// The empty tail starts after the last page of the sample that keeps rows. A binary search finds a
// place there where such a page is followed by an empty one.
BlockNumber HeapSample::find_new_end() {
  const std::uint32_t end = target_.end.value;
  if (end == 0 || !becomes_empty({end - 1})) return target_.end;
  std::uint32_t first = 0;
  std::uint32_t empty = end - 1;
  for (auto page = sampled_.rbegin(); page != sampled_.rend() && first == 0; ++page) {
    if (!page->is_empty) first = page->block.value + 1;
  }
  while (first < empty) {
    const std::uint32_t middle = first + (empty - first) / 2;
    if (becomes_empty({middle})) {
      empty = middle;
    } else {
      first = middle + 1;
    }
  }
  return heap::end_after_truncation(target_.end, {empty});
}

// It asks about other pages than the sample's, which an earlier estimate has brought in.
double HeapSample::measure_cached_share() const {
  constexpr std::uint32_t kFewestPagesThatMatter = 128;
  constexpr std::uint32_t kMostProbes = 16;
  const std::vector<BlockNumber> blocks = coverage_.wanted().spread(
      std::min(coverage_.wanted().size() / kFewestPagesThatMatter, kMostProbes),
      ~target_.ref.table->oid.value);
  if (blocks.empty()) return 1;
  storage::ChangingReader file = visits_.open(*target_.ref.table);
  return static_cast<double>(std::ranges::count_if(
             blocks, [&](BlockNumber each) { return file.is_cached(each); })) /
         static_cast<double>(blocks.size());
}

double HeapSample::dead_share_at(BlockNumber block) const {
  if (sampled_.empty() || !coverage_.wanted().contains(block)) return 0;
  auto nearest = std::ranges::lower_bound(sampled_, block, {}, &SampledPage::block);
  if (nearest == sampled_.end() ||
      (nearest != sampled_.begin() && block - std::prev(nearest)->block < nearest->block - block))
    --nearest;
  return nearest->dead_share;
}

}  // namespace pgpvac::estimate
