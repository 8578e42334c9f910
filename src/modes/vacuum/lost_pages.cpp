#include "modes/vacuum/lost_pages.hpp"

#include "format/maps.hpp"
#include "heap/lost_pages.hpp"
#include "modes/vacuum/index_pages.hpp"
#include "storage/fork_reader.hpp"
#include "storage/table_maps.hpp"

namespace pgpvac::vacuum {
namespace {

using namespace block_flag;

bool is_unsettled_zero(std::uint8_t flags) {
  return (flags & (kEmpty | kFinished)) == kEmpty;
}

// Returns for how many entries `is_gone` holds, in the index that has the most, among those with
// one entry for each row.
template <typename IsGone>
std::uint64_t count_lost_rows(const Assignment& work, IsGone is_gone) {
  std::uint64_t rows = 0;
  std::vector<index::Entry> entries;
  Page page;
  for (const IndexJob& index : work.job.indexes) {
    // Such an index may hold old entries on pages that nothing reaches.
    if (index.method == nullptr || index.method->leaves_pages_unlinked()) continue;
    IndexPages pages(work, index, true);
    std::uint64_t count = 0;
    for (BlockNumber block; block.value < index.blocks_to_sweep() && !work.poll(); ++block) {
      entries.clear();
      try {
        pages.read(block, page);
        if (!page.view().is_new())
          index.method->list_entries(index_context(work, index), block, page.view(), entries);
      } catch (const Damage&) {
        continue;  // a sweep reports it
      }
      for (const index::Entry& entry : entries) count += is_gone(entry.heap_tid.block) ? 1 : 0;
    }
    if (count > 0 && index.method->counts_rows()) rows = std::max(rows, count);
  }
  return rows;
}

// A bulk load leaves a few pages of zeros at the end, which the free space map does not know yet.
// In a large table they are too few to be cut off, so index entries that lead there would stay for
// a check to find. That spares reading every index after each load.
bool is_worth_asking_indexes(std::span<const std::uint8_t> flags,
                             std::span<const std::uint8_t> categories) {
  constexpr std::size_t kLongestExtension = 64;
  constexpr std::size_t kLargeTable = 16 * (kLongestExtension + 1);
  const std::size_t end = flags.size() - (flags.size() >= kLargeTable ? kLongestExtension : 0);
  for (std::size_t block = 0; block < end; ++block) {
    if (is_unsettled_zero(flags[block]) && categories[block] != free_space_map::kWholePage)
      return true;
  }
  return false;
}

void report(const Assignment& work, const heap::LostPages& lost) {
  work.run.subject.problems.add(work.job.database->name, work.job.relation->qualified_name(),
                                lost.damage(), false, lost.count());
}

}  // namespace

bool is_cut_off(const Assignment& work) {
  const TableJob& job = work.job;
  const std::uint32_t on_record = job.relation->statistics.pages;
  const bool seems_short = on_record > job.end.value || work.tally().indexed_past_end;
  bool cut_off = on_record != job.end.value && (seems_short || job.visibility_map_end) &&
                 storage::TableMaps(job.path, work.checksums()).end_of_marked_blocks() > job.end;
  if (!cut_off && !seems_short) return false;
  const std::uint64_t rows = count_lost_rows(work, [&](BlockNumber block) {
    cut_off |= block >= job.end;
    return block >= job.end;
  });
  if (cut_off) report(work, {job.end, 0, rows});
  return cut_off;
}

void settle_zero_pages(const Assignment& work) {
  const std::span<std::uint8_t> flags = work.space.block_flags.span().first(work.job.end.value);
  const std::span<std::uint8_t> categories = work.space.free_space.span().first(flags.size());
  if (std::ranges::none_of(flags, is_unsettled_zero)) return;
  std::vector<bool> indexed(flags.size());
  heap::LostPages lost;
  if (is_worth_asking_indexes(flags, categories)) {
    lost.rows = count_lost_rows(work, [&](BlockNumber block) {
      if (block >= work.job.end || !is_unsettled_zero(flags[block.value])) return false;
      indexed[block.value] = true;
      return true;
    });
  }
  // After a stop, the indexes may not have been read to their ends.
  const bool decided = !work.run.requests.stopping();
  for (BlockNumber block; block < work.job.end; ++block) {
    std::uint8_t& own = flags[block.value];
    if (!is_unsettled_zero(own)) continue;
    const bool is_lost = indexed[block.value] || (own & visibility_map::kBothBits) != 0;
    if (is_lost && lost.zeroed++ == 0) lost.first = block;
    if (is_lost || !decided) {
      own &= ~kEmpty;  // wanted, and never finished
    } else {
      own = kFinished | kEmpty;
      categories[block.value] = free_space_map::kWholePage;
    }
  }
  if (lost.zeroed > 0) report(work, lost);
}

}  // namespace pgpvac::vacuum
