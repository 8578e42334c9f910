#include "modes/vacuum/heap_pass.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "storage/block_scan.hpp"

namespace pgpvac::vacuum {
namespace {

using heap::DeadPointers;
using visibility_map::kAllFrozen;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;
using namespace block_flag;

bool is_eager_candidate(std::uint8_t flags) {
  return (flags & (kBothBits | kWanted)) == kAllVisible;
}

// After a crash, a page can have its all-visible flag here and lack it on a standby. So a page
// whose map bit is about to be set is logged, even if it does not change.
bool is_rewritten(PageView page, const heap::PagePlan& plan, DeadPointers dead_pointers,
                  std::uint8_t flags) {
  return heap::needs_rewrite(page, plan, dead_pointers) ||
         (heap::becomes_all_visible(plan, dead_pointers) && (flags & kAllVisible) == 0);
}

}  // namespace

HeapPass::HeapPass(const TableAccess& table, BlockMap blocks, tidset::TidSet& tree,
                   Signals& signals)
    : table_(table),
      job_(table.job()),
      blocks_(blocks),
      tree_(tree),
      signals_(signals),
      file_(table.open(job_)),
      store_(table.store(job_, file_)),
      planner_(job_.settings.rules, table.cluster().transactions),
      last_record_(table.cluster().control().checkpoint_lsn()) {}

template <typename Visit>
bool HeapPass::for_each_page(BlockRange& range, std::uint8_t with, std::uint8_t without,
                             Visit visit) {
  const auto is_wanted = [flags = blocks_.flags, with, without](BlockNumber block) {
    return (flags[block.value] & (with | without)) == with;
  };
  return storage::scan_blocks(file_, range, table_.pacer(), is_wanted, visit);
}

template <typename Make>
const heap::PagePlan* HeapPass::plan_by(const storage::PageOrDamage& read, Make make) {
  std::uint8_t& flags = blocks_.flags[read.block().value];
  try {
    const PageView page = read.page();
    if (job_.logged()) verify_lsn(page, last_record_);
    if (!page.is_new()) return &make(page);
    flags |= kWanted | kEmpty;
    return nullptr;
  } catch (const workers::Stopped&) {
    signals_.end_early(PassEnd::interrupted);
  } catch (const Damage& damage) {
    table_.report(job_, damage.in_block(read.block().value));
    // Rows whose TIDs are in the tree may be kept after all, and then need their index entries.
    if (damage.code() == ProblemCode::hint_contradicts_log) signals_.keep_dead = true;
  }
  // A page that is wanted and never finished keeps the table's horizons where they are.
  flags = (flags & ~(kDeferred | kPostponed)) | kWanted;
  return nullptr;
}

const heap::PagePlan* HeapPass::plan(const storage::PageOrDamage& read) {
  return plan_by(read, [&](PageView page) -> const heap::PagePlan& { return planner_.plan(page); });
}

// The page's all-visible flag and its map bit are about to be corrected. A wrong one is still
// reported, because it may have made the server give wrong answers.
void HeapPass::report_wrong_marks(BlockNumber block, PageView page,
                                  const heap::PagePlan& plan) const {
  const auto report = [&](const Damage& damage) {
    table_.report_mended(job_, damage.in_block(block.value));
  };
  if (heap::has_wrong_flag(page, plan)) {
    report(heap::wrong_flag_damage());
  } else if ((blocks_.flags[block.value] & kAllVisible) != 0 &&
             (page.flags() & page_flag::kAllVisible) == 0) {
    report({ProblemCode::visibility_map, "the map calls the page all-visible, but it is not"});
  }
}

void HeapPass::finish(const storage::PageOrDamage& read, const heap::PagePlan& plan,
                      DeadPointers dead_pointers) {
  const BlockNumber block = read.block();
  const PageView page = read.unverified();
  std::uint8_t& flags = blocks_.flags[block.value];
  report_wrong_marks(block, page, plan);
  const bool all_visible = heap::becomes_all_visible(plan, dead_pointers);
  const bool rewrites = is_rewritten(page, plan, dead_pointers, flags);
  const heap::Unfrozen& unfrozen = rewrites ? plan.unfrozen_when_written : plan.unfrozen_now;
  std::size_t free_bytes = heap::free_space(page);
  std::uint16_t page_flags = page.flags();
  if (rewrites) {
    Page& result = store_.draft();
    counts_.frozen += heap::rewrite(page, plan, job_.settings.rules, dead_pointers, result);
    counts_.bytes_freed +=
        (result.view().upper() - result.view().lower()) - (page.upper() - page.lower());
    free_bytes = heap::free_space(result.view());
    page_flags = result.view().flags();
    store_.commit_draft(
        block,
        heap_prune_record(table_.cluster().version(),
                          newer(plan.removal_horizon, plan.visibility_horizon), job_.decodable));
    ++counts_.pages_written;
    counts_.removed += plan.removed.size();
  }

  std::uint8_t map_bits = 0;
  if (all_visible) {
    map_bits = unfrozen.none() ? kBothBits : kAllVisible;
    if ((map_bits & ~flags) != 0)
      counts_.visibility_horizon = newer(counts_.visibility_horizon, plan.visibility_horizon);
  } else if ((page_flags & page_flag::kAllVisible) != 0) {
    map_bits = flags & kAllVisible;
  }
  const unsigned kept = dead_pointers == DeadPointers::keep ? plan.dead_pointers.size() : 0;
  const bool had_dead = !plan.removed.empty() || !plan.dead_pointers.empty();
  flags = (flags & kWasFrozen) | map_bits | kFinished | (had_dead ? kHadDead : 0) |
          (plan.survivors.empty() && kept == 0 ? kEmpty : 0);
  blocks_.free_space[block.value] = free_space_map::category(free_bytes);
  counts_.dead_pointers_kept += kept;
  counts_.live += plan.live;
  counts_.not_removable += plan.not_removable;
  counts_.unfrozen.note(unfrozen);
}

// Returns false, with the page not done, if the scan must end.
bool HeapPass::scan_page(const storage::PageOrDamage& read, tidset::Builder& tree) {
  if (signals_.end.load(std::memory_order_relaxed) != PassEnd::completed) return false;
  if (const heap::PagePlan* planned = plan(read)) {
    std::uint8_t& flags = blocks_.flags[read.block().value];
    // Only the commit log says that a change of such a row aborted. A hint on a later page may
    // yet contradict that, so the row waits for the scan's end, however many rounds come first.
    if (planned->has_unhinted_abort && !signals_.has_seen_all) {
      flags |= kPostponed;
      ++counts_.pages_postponed;
      return true;
    }
    const bool keeps_dead =
        signals_.keep_dead.load(std::memory_order_relaxed) || table_.pacer().in_failsafe();
    if (planned->dead_pointers.empty() || job_.indexes.empty()) {
      finish(read, *planned, DeadPointers::free);
    } else if (keeps_dead) {
      finish(read, *planned, DeadPointers::keep);
    } else if (tree.add(read.block(), planned->dead_pointers)) {
      flags = (flags & ~kPostponed) | kDeferred | (planned->is_plain ? kPlain : 0);
      if (planned->is_plain)
        counts_.plain_horizon = newer(counts_.plain_horizon, planned->visibility_horizon);
      counts_.removal_horizon = newer(counts_.removal_horizon, planned->removal_horizon);
    } else {
      return false;
    }
  }
  ++counts_.pages_scanned;
  return true;
}

// A guess, for which damage does not count: the scan itself reports that.
bool HeapPass::scan_would_write(BlockNumber block) {
  const std::uint8_t flags = blocks_.flags[block.value];
  if ((flags & kWanted) == 0) return false;
  try {
    Page page;
    file_.read(block, page);
    if (page.view().is_new()) return false;
    const heap::PagePlan& planned = planner_.plan(page.view());
    if (planned.has_unhinted_abort) return false;
    if (planned.dead_pointers.empty() || job_.indexes.empty())
      return is_rewritten(page.view(), planned, DeadPointers::free, flags);
    return (signals_.keep_dead || table_.pacer().in_failsafe()) &&
           is_rewritten(page.view(), planned, DeadPointers::keep, flags);
  } catch (const workers::Stopped&) {
    return false;
  } catch (const Damage&) {
    return false;
  }
}

void HeapPass::scan(workers::BlockLoop& loop) {
  tidset::Builder tree(tree_);
  // A tree that has been full once will end this round early too, and a shadow would then have to
  // be completed with pages that no round has reached.
  const bool is_first_round = !std::exchange(has_scanned_, true);
  const std::uint8_t with = kWanted | (signals_.has_seen_all ? kPostponed : 0);
  const std::uint8_t without = kDeferred | (signals_.has_seen_all ? 0 : kPostponed);
  const auto scan_range = [&](BlockRange& range) {
    return for_each_page(range, with, without,
                         [&](const storage::PageOrDamage& read) { return scan_page(read, tree); });
  };
  const bool completed = loop.run([&](std::size_t, BlockRange& range) {
    return table_.pass_over(
        {job_.relation->locator, loop.forks(), 0}, range, store_,
        [&](BlockNumber block) { return is_first_round && scan_would_write(block); }, scan_range);
  });
  if (!completed)
    signals_.end_early(table_.pacer().stopping() ? PassEnd::interrupted : PassEnd::tree_full);
  tree.flush();
}

void HeapPass::reap(workers::BlockLoop loop, DeadPointers dead_pointers,
                    const HeapCounts& scanned) {
  tidset::Reader tree(tree_);
  // Only a checksum shows that the storage has returned the bytes that the scan found plain.
  const bool recalls = table_.cluster().checksums() && dead_pointers == DeadPointers::free;
  const auto reap_page = [&](const storage::PageOrDamage& read) {
    const OffsetSet dead = tree.offsets(read.block());
    const bool is_known = recalls && (blocks_.flags[read.block().value] & kPlain) != 0;
    const heap::PagePlan* planned = plan_by(read, [&](PageView page) -> const heap::PagePlan& {
      return is_known ? planner_.recall(page, dead, scanned.removal_horizon, scanned.plain_horizon)
                      : planner_.plan(page);
    });
    // The page has not changed since the scan, so only faulty storage can make the two disagree.
    if (planned != nullptr)
      finish(read, *planned, planned->dead_pointers == dead ? dead_pointers : DeadPointers::keep);
    return true;
  };
  const auto reap_range = [&](BlockRange& range) {
    const BlockNumber first = std::min(tree.next_block(range.first).value_or(range.end), range.end);
    table_.pacer().advance(first - range.first);
    range.first = first;
    return for_each_page(range, kDeferred, 0, reap_page);
  };
  const bool completed = loop.run([&](std::size_t, BlockRange& range) {
    return table_.pass_over(
        {job_.relation->locator, loop.forks(), 0}, range, store_,
        [&](BlockNumber block) { return (blocks_.flags[block.value] & kDeferred) != 0; },
        reap_range);
  });
  if (!completed) signals_.end_early(PassEnd::interrupted);
}

// Each region has budgets of its own, so the result does not depend on who takes which.
void HeapPass::scan_region_eagerly(BlockRange region) {
  const auto flags = blocks_.flags.subspan(region.first.value, region.size());
  auto successes_left = std::count_if(flags.begin(), flags.end(), is_eager_candidate) / 5;
  auto failures_left = static_cast<int>(job_.settings.eager_failure_rate * kEagerRegionBlocks);
  if (successes_left == 0 || failures_left == 0) return;
  for_each_page(region, kAllVisible, 0, [&](const storage::PageOrDamage& read) {
    const BlockNumber block = read.block();
    if (!is_eager_candidate(blocks_.flags[block.value])) return true;
    const heap::PagePlan* planned = plan(read);
    if (planned != nullptr) {
      // If the page has dead items, the map was wrong. The scan then takes it like any other.
      blocks_.flags[block.value] |= kWanted;
      if (!planned->dead_pointers.empty() || planned->has_unhinted_abort) return true;
      finish(read, *planned, DeadPointers::free);
    }
    if ((blocks_.flags[block.value] & kFinished) == 0) return true;
    ++counts_.pages_scanned;
    ++counts_.pages_eager_scanned;
    return (blocks_.flags[block.value] & kAllFrozen) != 0 ? --successes_left > 0
                                                          : --failures_left > 0;
  });
}

void HeapPass::scan_eagerly(workers::ChunkCursor& regions) {
  regions.for_each_claimed([&](std::uint64_t region) {
    const BlockNumber first{static_cast<std::uint32_t>(region * kEagerRegionBlocks)};
    scan_region_eagerly({first, first + std::min(kEagerRegionBlocks, job_.end - first)});
    return !table_.pacer().stopping();
  });
}

}  // namespace pgpvac::vacuum
