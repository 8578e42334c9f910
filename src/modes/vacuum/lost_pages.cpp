#include "modes/vacuum/lost_pages.hpp"

#include "format/maps.hpp"
#include "heap/lost_pages.hpp"
#include "index/sweep_driver.hpp"
#include "storage/table_maps.hpp"

namespace pgpvac::vacuum {
namespace {

using namespace block_flag;

bool is_unresolved_zero(std::uint8_t flags) {
  return (flags & (kEmpty | kFinished)) == kEmpty;
}

// Calls `is_gone` with the heap block of every index entry. Returns the number of rows for which it
// holds, as far as the indexes with one entry for each row tell.
template <typename IsGone>
std::uint64_t count_lost_rows(TableAccess& table, IsGone is_gone) {
  std::uint64_t rows = 0;
  for (const IndexJob& index : table.job().indexes) {
    // Such an index may hold old entries on pages that nothing reaches.
    if (!index.holds_tids() || index.method->traits.leaves_pages_unlinked) continue;
    commit::ForkStore pages = table.store(index, table.index_file(index));
    std::uint64_t count = 0;
    index::for_each_page_of_entries(*index.method->verifier, table.index_context(index), pages,
                                    [&](PageView, std::span<const index::Entry> entries) {
                                      for (const index::Entry& entry : entries)
                                        count += is_gone(entry.heap_tid.block) ? 1 : 0;
                                      return !table.pacer().poll();
                                    });
    if (count > 0 && index.method->traits.counts_rows) rows = std::max(rows, count);
  }
  return rows;
}

// A bulk load leaves a few pages of zeros at the end, which the free space map does not know yet.
// In a large table they are too few to be truncated, so index entries that lead there would stay
// for a check to find. That spares reading every index after each load.
bool is_worth_asking_indexes(std::span<const std::uint8_t> flags,
                             std::span<const std::uint8_t> categories) {
  constexpr std::size_t kLongestExtension = 64;
  constexpr std::size_t kLargeTable = 16 * (kLongestExtension + 1);
  const std::size_t end = flags.size() - (flags.size() >= kLargeTable ? kLongestExtension : 0);
  for (std::size_t block = 0; block < end; ++block) {
    if (is_unresolved_zero(flags[block]) && categories[block] != free_space_map::kWholePage)
      return true;
  }
  return false;
}

void report(const TableAccess& table, const heap::LostPages& lost) {
  table.report(table.job(), lost.damage(), lost.count());
}

}  // namespace

bool is_cut_off(TableAccess& table, bool indexed_past_end) {
  const TableJob& job = table.job();
  const std::uint32_t on_record = job.relation->statistics.pages;
  const bool seems_short = on_record > job.end.value || indexed_past_end;
  bool cut_off =
      on_record != job.end.value && (seems_short || job.visibility_map_end) &&
      storage::TableMaps(job.path, table.cluster().checksums()).end_of_marked_blocks() > job.end;
  if (!cut_off && !seems_short) return false;
  const std::uint64_t rows = count_lost_rows(table, [&](BlockNumber block) {
    cut_off |= block >= job.end;
    return block >= job.end;
  });
  if (cut_off) report(table, {job.end, 0, rows});
  return cut_off;
}

void resolve_zero_pages(TableAccess& table, BlockMap blocks) {
  const std::span<std::uint8_t> flags = blocks.flags;
  const std::span<std::uint8_t> categories = blocks.free_space;
  if (std::ranges::none_of(flags, is_unresolved_zero)) return;
  std::vector<bool> indexed(flags.size());
  heap::LostPages lost;
  if (is_worth_asking_indexes(flags, categories)) {
    lost.rows = count_lost_rows(table, [&](BlockNumber block) {
      if (block >= table.job().end || !is_unresolved_zero(flags[block.value])) return false;
      indexed[block.value] = true;
      return true;
    });
  }
  // After a stop, the indexes may not have been read to their ends.
  const bool decided = !table.pacer().stopping();
  for (BlockNumber block; block < table.job().end; ++block) {
    std::uint8_t& own = flags[block.value];
    if (!is_unresolved_zero(own)) continue;
    const bool is_lost = indexed[block.value] || (own & visibility_map::kBothBits) != 0;
    if (is_lost && lost.zeroed++ == 0) lost.first = block;
    if (is_lost || !decided) {
      own &= ~kEmpty;  // wanted, and never finished
    } else {
      own = kFinished | kEmpty;
      categories[block.value] = free_space_map::kWholePage;
    }
  }
  if (lost.zeroed > 0) report(table, lost);
}

}  // namespace pgpvac::vacuum
