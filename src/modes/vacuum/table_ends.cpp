#include "modes/vacuum/table_ends.hpp"

#include <algorithm>
#include <numeric>

#include "format/heap_tuple.hpp"
#include "format/maps.hpp"
#include "heap/lost_pages.hpp"
#include "heap/page_layout.hpp"
#include "heap/thresholds.hpp"
#include "modes/vacuum/lost_pages.hpp"
#include "modes/vacuum/map_files.hpp"

namespace pgpvac::vacuum {
namespace {

using visibility_map::kAllFrozen;
using visibility_map::kAllVisible;
using visibility_map::kBothBits;
using namespace block_flag;

void mark_wanted(std::span<std::uint8_t> flags, const TableSettings& settings) {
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
    if (end - run >= heap::kShortestSkip)
      std::for_each(run, end, [](std::uint8_t& block) { block &= ~kWanted; });
    run = end;
  }
}

// For a page that the scan has skipped, because the visibility map marks it.
bool is_empty_on_disk(const TableAccess& table, storage::PageReader& file, BlockNumber block) {
  Page page;
  try {
    file.read(block, page);
    if (page.view().is_new()) throw heap::LostPages{block, 1}.damage();
    verify_heap_page(page.view());
    heap::verify_bounds(page.view());
    for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
      heap::verify_bare_pointer(page.view(), offset);
      if (page.view().line_pointer(offset).state() != LineState::unused) return false;
    }
  } catch (const Damage& damage) {
    table.report(table.job(), damage.in_block(block.value));
    return false;
  }
  return true;
}

BlockNumber find_new_end(const TableAccess& table, std::span<const std::uint8_t> flags) {
  const BlockNumber end = table.job().end;
  storage::PageReader file = table.open(table.job());
  BlockNumber new_end = end;
  for (; new_end.value > 0; --new_end.value) {
    const BlockNumber block{new_end.value - 1};
    const bool skipped = (flags[block.value] & (kWanted | kFinished)) == 0;
    if (skipped ? table.pacer().poll() || !is_empty_on_disk(table, file, block)
                : (flags[block.value] & kEmpty) == 0)
      break;
  }
  return heap::end_after_truncation(end, new_end);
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

void open_table(TableAccess& table, BlockMap blocks, TableTally& tally) {
  const TableJob& job = table.job();
  tally.cut_off = is_cut_off(table, false);
  if (tally.cut_off) std::ranges::fill(blocks.flags, 0);  // no page is wanted
  if (blocks.flags.empty() || tally.cut_off) return;
  MapFile visibility(table, job, Fork::visibility_map, tally);
  MapFile free_space(table, job, Fork::free_space_map, tally);
  load_visibility(visibility, blocks.flags);
  load_free_space(free_space, blocks.free_space);
  mark_wanted(blocks.flags, job.settings);
}

void close_table(TableAccess& table, BlockMap blocks, TableTally& tally, std::span<Slice> slices,
                 bool finished) {
  const TableJob& job = table.job();
  const auto [flags, categories] = blocks;
  tally.finished = finished;
  tally.failsafe = table.pacer().in_failsafe();
  tally.new_end = job.end;
  if (!tally.cut_off && tally.indexed_past_end) tally.cut_off = is_cut_off(table, true);
  if (tally.cut_off) return;
  resolve_zero_pages(table, blocks);
  tally.pages_left = count_with(flags, kWanted);
  tally.covered =
      finished && std::all_of(flags.begin(), flags.end(), [](std::uint8_t block) {
        return (block & kFinished) != 0 || (block & (kWasFrozen | kWanted)) == kWasFrozen;
      });
  if (!table.writes()) count_slices(flags, slices);

  const bool truncates = finished && job.settings.truncate && !table.pacer().in_failsafe();
  if (truncates) tally.new_end = find_new_end(table, flags);
  std::fill(flags.begin() + tally.new_end.value, flags.end(), 0);
  std::fill(categories.begin() + tally.new_end.value, categories.end(), 0);
  tally.free_bytes = std::accumulate(categories.begin(), categories.end(), std::uint64_t{0}) *
                     free_space_map::kBytesPerCategory;
  tally.all_visible = count_with(flags, kAllVisible);
  tally.all_frozen = count_with(flags, kAllFrozen);
  if (flags.empty()) return;

  table.log_conflict(tally.heap.visibility_horizon);
  MapFile visibility(table, job, Fork::visibility_map, tally);
  MapFile free_space(table, job, Fork::free_space_map, tally);
  store_visibility(visibility, flags, tally.new_end);
  store_free_space(free_space, categories, tally.new_end);
}

}  // namespace pgpvac::vacuum
