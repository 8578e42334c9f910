#include "modes/vacuum/table_ends.hpp"

#include <algorithm>

#include "format/heap_tuple.hpp"
#include "format/maps.hpp"
#include "heap/lost_pages.hpp"
#include "heap/page_layout.hpp"
#include "modes/vacuum/lost_pages.hpp"
#include "modes/vacuum/map_files.hpp"

namespace pgpvac::vacuum {
namespace {

using visibility_map::kAllFrozen;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;
using namespace block_flag;

// A short run that could be skipped is read all the same, as the server does: it costs little, and
// skipping it could keep relfrozenxid from moving.
void mark_wanted(std::span<std::uint8_t> flags, const TableSettings& settings) {
  constexpr std::ptrdiff_t kShortestSkip = 32;
  const std::uint8_t enough = settings.aggressive ? kBothBits : kAllVisible;
  const auto skippable = [&](std::uint8_t block) {
    return settings.skip_pages && (block & enough) == enough;
  };
  const auto frozen = [](std::uint8_t block) { return (block & kBothBits) == kBothBits; };
  const bool nothing_to_do = settings.skip_pages && std::all_of(flags.begin(), flags.end(), frozen);
  for (std::uint8_t& block : flags) {
    if (frozen(block)) block |= kWasFrozen;
    if (!nothing_to_do) block |= kWanted;
  }
  for (auto run = flags.begin(); run != flags.end();) {
    run = std::find_if(run, flags.end(), skippable);
    const auto end = std::find_if_not(run, flags.end(), skippable);
    if (end - run >= kShortestSkip)
      std::for_each(run, end, [](std::uint8_t& block) { block &= ~kWanted; });
    run = end;
  }
}

// For a page that the scan has skipped, because the visibility map marks it.
bool is_empty_on_disk(const Assignment& work, storage::ForkReader& reader, BlockNumber block) {
  Page page;
  reader.read(block, page);
  try {
    verify_page(page.view(), block, work.checksums());
    if (page.view().is_new()) throw heap::LostPages{block, 1}.damage();
    verify_heap_page(page.view());
    heap::verify_bounds(page.view());
    for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
      heap::verify_bare_pointer(page.view(), offset);
      if (page.view().line_pointer(offset).state() != LineState::unused) return false;
    }
  } catch (const Damage& damage) {
    work.report(*work.job.relation, damage.in_block(block.value));
    return false;
  }
  return true;
}

BlockNumber find_new_end(const Assignment& work, std::span<const std::uint8_t> flags) {
  const BlockNumber end = work.job.end;
  storage::ForkReader reader(work.job.path, end);
  BlockNumber new_end = end;
  for (; new_end.value > 0; --new_end.value) {
    const BlockNumber block{new_end.value - 1};
    const bool skipped = (flags[block.value] & (kWanted | kFinished)) == 0;
    if (skipped ? work.poll() || !is_empty_on_disk(work, reader, block)
                : (flags[block.value] & kEmpty) == 0)
      break;
  }
  // A short tail is not worth cancelling queries on standbys.
  return end - new_end >= std::min(1000U, end.value / 16) ? new_end : end;
}

void count_slices(std::span<const std::uint8_t> flags, std::span<Slice> slices) {
  for (std::size_t i = 0; i < slices.size(); ++i) {
    for (std::size_t block = flags.size() * i / slices.size();
         block < flags.size() * (i + 1) / slices.size(); ++block) {
      ++slices[i].pages;
      slices[i].pages_with_dead += (flags[block] & kHadDead) != 0 ? 1 : 0;
      slices[i].pages_unfrozen += (flags[block] & kWasFrozen) == 0 ? 1 : 0;
    }
  }
}

std::uint32_t count_with(std::span<const std::uint8_t> flags, std::uint8_t flag) {
  return static_cast<std::uint32_t>(std::count_if(
      flags.begin(), flags.end(), [&](std::uint8_t block) { return (block & flag) != 0; }));
}

}  // namespace

void open_table(const Assignment& work) {
  const std::uint32_t blocks = work.job.end.value;
  work.tally().cut_off = is_cut_off(work);
  if (work.tally().cut_off) std::ranges::fill(work.space.block_flags.span().first(blocks), 0);
  if (blocks == 0 || work.tally().cut_off) return;
  MapFile visibility(work, work.job, Fork::visibility_map);
  MapFile free_space(work, work.job, Fork::free_space_map);
  load_visibility(visibility, work.space.block_flags.span().first(blocks));
  load_free_space(free_space, work.space.free_space.span().first(blocks));
  mark_wanted(work.space.block_flags.span().first(blocks), work.job.settings);
}

void close_table(const Assignment& work, bool finished) {
  const std::span<std::uint8_t> flags = work.space.block_flags.span().first(work.job.end.value);
  const std::span<std::uint8_t> categories = work.space.free_space.span().first(flags.size());
  TableTally& tally = work.tally();
  tally.finished = finished;
  tally.failsafe = work.in_failsafe();
  tally.new_end = work.job.end;
  if (!tally.cut_off && tally.indexed_past_end) tally.cut_off = is_cut_off(work);
  if (tally.cut_off) return;
  settle_zero_pages(work);
  tally.covered =
      finished && std::all_of(flags.begin(), flags.end(), [](std::uint8_t block) {
        return (block & kFinished) != 0 || (block & (kWasFrozen | kWanted)) == kWasFrozen;
      });
  if (work.run.options.dry_run) count_slices(flags, work.run.slices[work.job.number]);

  const bool truncates = finished && work.job.settings.truncate && !work.in_failsafe();
  if (truncates) tally.new_end = find_new_end(work, flags);
  std::fill(flags.begin() + tally.new_end.value, flags.end(), 0);
  std::fill(categories.begin() + tally.new_end.value, categories.end(), 0);
  tally.all_visible = count_with(flags, kAllVisible);
  tally.all_frozen = count_with(flags, kAllFrozen);
  if (flags.empty()) return;

  work.log_conflict(tally.heap.visibility_horizon);
  MapFile visibility(work, work.job, Fork::visibility_map);
  MapFile free_space(work, work.job, Fork::free_space_map);
  store_visibility(visibility, flags, tally.new_end);
  store_free_space(free_space, categories, tally.new_end);
}

}  // namespace pgpvac::vacuum
