#include "modes/vacuum/heap_pass.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "workers/pool.hpp"

namespace pgpvac::vacuum {
namespace {

using heap::DeadPointers;
using visibility_map::kAllFrozen;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;
using namespace block_flag;

BlockRange blocks_of(workers::Chunk chunk) {
  return {{static_cast<std::uint32_t>(chunk.first)}, {static_cast<std::uint32_t>(chunk.end)}};
}

bool is_eager_candidate(std::uint8_t flags) {
  return (flags & (kBothBits | kWanted)) == kAllVisible;
}

}  // namespace

HeapPass::HeapPass(const Assignment& work)
    : work_(work),
      flags_(work.space.block_flags.span().first(work.job.end.value)),
      reader_(work.job.path, work.job.end, &work.shortcut),
      planner_(work.job.settings.rules, work.run.subject.transactions),
      last_record_(work.directory().control().checkpoint_lsn()) {
  work.run.subject.transactions.while_searching([&work] {
    if (work.poll()) throw workers::Stopped();
  });
}

// From the first block that has the flag, and across small gaps, which are cheaper read than
// skipped.
BlockRange HeapPass::next_flagged(BlockRange range, std::uint8_t flag) const {
  constexpr std::uint32_t kWidestGap = 8;
  while (!range.empty() && (flags_[range.first.value] & flag) == 0) ++range.first;
  const BlockNumber limit = range.first + std::min(range.size(), storage::ForkReader::kRunBlocks);
  BlockNumber end = range.first;
  for (BlockNumber block = range.first; block < limit && block - end <= kWidestGap; ++block) {
    if ((flags_[block.value] & flag) != 0) end = block + 1;
  }
  return {range.first, end};
}

template <typename Visit>
bool HeapPass::for_each_page(BlockRange& range, std::uint8_t flag, Visit visit) {
  workers::note_mapped_file(work_.job.path);
  while (!range.empty()) {
    if (work_.poll()) return false;
    const BlockNumber start = range.first;
    const BlockRange flagged = next_flagged(range, flag);
    range.first = flagged.first;
    if (!flagged.empty()) {
      for (const storage::PageRun run = reader_.scan(flagged); range.first < run.blocks.end;
           ++range.first) {
        if ((flags_[range.first.value] & flag) == 0) continue;
        if (work_.run.requests.stopping() || !visit(range.first, run[range.first])) return false;
        work_.charge(work_.run.plan.costs.read);
      }
    }
    work_.run.progress->advance(range.first - start);
  }
  return true;
}

const heap::PagePlan* HeapPass::plan(BlockNumber block, PageView page) {
  std::uint8_t& flags = flags_[block.value];
  try {
    verify_page(page, block, work_.checksums());
    if (work_.job.logged()) verify_lsn(page, last_record_);
    if (!page.is_new()) return &planner_.plan(page);
    flags |= kWanted | kEmpty;
  } catch (const workers::Stopped&) {
    flags = (flags & ~kDeferred) | kWanted;
    work_.state().left_early = true;
  } catch (const Damage& damage) {
    work_.report(*work_.job.relation, damage.in_block(block.value));
    // Rows whose TIDs are in the tree may be kept after all, and then need their index entries.
    if (damage.code() == ProblemCode::hint_contradicts_log) work_.state().keep_dead = true;
    flags = (flags & ~kDeferred) | kWanted;  // wanted, and never finished
  }
  return nullptr;
}

// Both marks are about to be corrected, but they have made the server give wrong answers.
void HeapPass::report_wrong_marks(BlockNumber block, PageView page,
                                  const heap::PagePlan& plan) const {
  const auto report = [&](const Damage& damage) {
    work_.report(*work_.job.relation, damage.in_block(block.value), !work_.run.options.dry_run);
  };
  if (heap::has_wrong_flag(page, plan)) {
    report(heap::wrong_flag_damage());
  } else if ((flags_[block.value] & kAllVisible) != 0 &&
             (page.flags() & page_flag::kAllVisible) == 0) {
    report({ProblemCode::visibility_map, "the map calls the page all-visible, but it is not"});
  }
}

void HeapPass::finish(BlockNumber block, PageView page, const heap::PagePlan& plan,
                      DeadPointers dead_pointers) {
  std::uint8_t& flags = flags_[block.value];
  report_wrong_marks(block, page, plan);
  const bool all_visible = heap::becomes_all_visible(plan, dead_pointers);
  // A crash can leave the page's flag here and not on a standby, so a new map bit brings its page.
  const bool rewrites =
      heap::needs_rewrite(page, plan, dead_pointers) || (all_visible && (flags & kAllVisible) == 0);
  const heap::Unfrozen& unfrozen = rewrites ? plan.unfrozen_when_written : plan.unfrozen_now;
  std::size_t free_bytes = heap::free_space(page);
  std::uint16_t page_flags = page.flags();
  if (rewrites) {
    Page& result = work_.writer.draft();
    heap::rewrite(page, plan, work_.job.settings.rules, dead_pointers, result);
    counts_.bytes_freed +=
        (result.view().upper() - result.view().lower()) - (page.upper() - page.lower());
    free_bytes = heap::free_space(result.view());
    page_flags = result.view().flags();
    work_.writer.commit_draft(
        work_.target(*work_.job.relation), block,
        heap_prune_record(work_.directory().version(),
                          newer(plan.removal_horizon, plan.visibility_horizon),
                          work_.job.decodable));
    ++counts_.pages_written;
    counts_.removed += plan.removed.size();
    counts_.frozen += plan.newly_frozen;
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
  work_.space.free_space[block.value] = free_space_map::category(free_bytes);
  counts_.dead_pointers_kept += kept;
  counts_.live += plan.live;
  counts_.not_removable += plan.not_removable;
  counts_.unfrozen.note(unfrozen);
  if (rewrites) work_.charge(work_.run.plan.costs.write);
}

bool HeapPass::scan_page(BlockNumber block, PageView page, tidset::Builder& tree) {
  Workspace::State& state = work_.state();
  if (state.tree_full.load(std::memory_order_relaxed)) return false;
  if (const heap::PagePlan* planned = plan(block, page)) {
    // A hint on a later page may yet contradict the commit log, so such rows wait for the scan's
    // end.
    const bool waits = planned->has_unhinted_abort;
    if (planned->dead_pointers.empty() || (work_.job.indexes.empty() && !waits)) {
      finish(block, page, *planned, DeadPointers::free);
    } else if (!waits && (state.keep_dead.load(std::memory_order_relaxed) || work_.in_failsafe())) {
      finish(block, page, *planned, DeadPointers::keep);
    } else if (tree.add(block, planned->dead_pointers)) {
      flags_[block.value] |= kDeferred;
      counts_.removal_horizon = newer(counts_.removal_horizon, planned->removal_horizon);
    } else {
      state.tree_full = true;
      return false;
    }
  }
  ++counts_.pages_scanned;
  return true;
}

void HeapPass::scan() {
  tidset::Builder tree(work_.space.tree);
  while (work_.active) {
    if (unscanned_.empty()) unscanned_ = blocks_of(work_.state().heap_cursor.claim());
    if (unscanned_.empty()) break;
    if (!for_each_page(unscanned_, kWanted, [&](BlockNumber block, PageView page) {
          return scan_page(block, page, tree);
        })) {
      work_.state().left_early = true;
      break;
    }
  }
  tree.flush();
  publish_counts();
}

void HeapPass::reap(DeadPointers dead_pointers) {
  tidset::Reader tree(work_.space.tree);
  const auto reap_page = [&](BlockNumber block, PageView page) {
    if (const heap::PagePlan* planned = plan(block, page)) {
      // Only storage that answers differently can make the two passes disagree.
      const bool cleaned = planned->dead_pointers == tree.offsets(block);
      finish(block, page, *planned, cleaned ? dead_pointers : DeadPointers::keep);
    }
    return true;
  };
  while (work_.active) {
    BlockRange claim = blocks_of(work_.state().pass_cursor.claim());
    if (claim.empty()) break;
    const BlockNumber first = std::min(tree.next_block(claim.first).value_or(claim.end), claim.end);
    work_.run.progress->advance(first - claim.first);
    claim.first = first;
    if (!for_each_page(claim, kDeferred, reap_page)) {
      work_.state().left_early = true;
      break;
    }
  }
  publish_counts();
}

// Each region has budgets of its own, so the result does not depend on who takes which.
void HeapPass::scan_region_eagerly(BlockRange region) {
  const auto flags = flags_.subspan(region.first.value, region.size());
  auto successes_left = std::count_if(flags.begin(), flags.end(), is_eager_candidate) / 5;
  auto failures_left = static_cast<int>(work_.job.settings.eager_failure_rate * kEagerRegionBlocks);
  if (successes_left == 0 || failures_left == 0) return;
  for_each_page(region, kAllVisible, [&](BlockNumber block, PageView page) {
    if (!is_eager_candidate(flags_[block.value])) return true;
    const heap::PagePlan* planned = plan(block, page);
    if (planned != nullptr) {
      // With dead items, the map was wrong; the scan sees to those.
      flags_[block.value] |= kWanted;
      if (!planned->dead_pointers.empty()) return true;
      finish(block, page, *planned, DeadPointers::free);
    }
    if ((flags_[block.value] & kFinished) == 0) return true;
    ++counts_.pages_scanned;
    ++counts_.pages_eager_scanned;
    return (flags_[block.value] & kAllFrozen) != 0 ? --successes_left > 0 : --failures_left > 0;
  });
}

void HeapPass::scan_eagerly() {
  while (work_.active && !work_.run.requests.stopping()) {
    const workers::Chunk claim = work_.state().pass_cursor.claim();
    if (claim.empty()) break;
    const std::uint64_t first = claim.first * kEagerRegionBlocks;
    scan_region_eagerly(
        blocks_of({first, std::min<std::uint64_t>(first + kEagerRegionBlocks, flags_.size())}));
  }
}

void HeapPass::publish_counts() {
  const std::scoped_lock lock(work_.state().tally);
  work_.tally().heap.add(counts_);
  counts_ = {};
}

}  // namespace pgpvac::vacuum
