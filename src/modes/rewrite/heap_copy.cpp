#include "modes/rewrite/heap_copy.hpp"

#include <algorithm>
#include <utility>

#include "format/maps.hpp"

namespace pgpvac::rewrite {
namespace {

using tidset::TidMap;

struct CopierState {
  BlockNumber next;  // the first new block that no task has claimed
  std::uint32_t is_claimed;
};
static_assert(sizeof(CopierState) == 8, "--low-space stores it");

class HeapCopier final : public workers::StagedWork {
 public:
  HeapCopier(const PartWork& work, OldFork& old, HeapWriter& writer)
      : work_(work), end_{work.state->outcome.pages}, old_(old), writer_(writer) {}

  bool claim() override {
    auto& state = *reinterpret_cast<CopierState*>(work_.carried.data());
    if (state.is_claimed != 0) return false;
    blocks_ = {state.next, state.next + std::min(kPagesPerHeapTask, end_ - state.next)};
    state = {blocks_.end, blocks_.end == end_};
    return true;
  }

  void emit() override {
    old_.release(writer_.write(blocks_, work_.part->end, blocks_.end == end_));
  }

 private:
  const PartWork& work_;
  const BlockNumber end_;  // of the new heap
  OldFork& old_;
  HeapWriter& writer_;
  BlockRange blocks_;  // of the task at hand
};

}  // namespace

// The last old page that it reads is also the first of the range that follows.
BlockRange HeapWriter::write(BlockRange blocks, BlockNumber mapped_end, bool is_last) {
  const BlockRange own{source_of(blocks.first, mapped_end),
                       is_last ? mapped_end : source_of(blocks.end, mapped_end)};
  blocks_ = blocks;
  next_ = blocks.first;
  is_open_ = false;
  old_.scan(
      {own.first, is_last ? mapped_end : own.end + 1},
      [&](BlockNumber block) { return map_.has_rows(block); },
      [&](BlockNumber block, PageView page) { copy_rows(block, page); });
  if (next_ != blocks.end) throw heap::changed_page_damage().in_block(own.first.value);
  if (is_last) write_maps(blocks.end);
  return own;
}

// The old page that holds the first row of a new one. All later old pages start on that new page or
// after it.
BlockNumber HeapWriter::source_of(BlockNumber block, BlockNumber mapped_end) const {
  if (block.value == 0) return {};
  const std::span<const TidMap::OldPage> pages = map_.old_pages().first(mapped_end.value);
  const auto later = std::ranges::lower_bound(pages, block, {}, &TidMap::OldPage::first_block);
  return {static_cast<std::uint32_t>(later - pages.begin() - 1)};
}

void HeapWriter::copy_rows(BlockNumber old_block, PageView page) {
  const TidMap::OldPage& entry = map_.old_pages()[old_block.value];
  if (page.is_new() || page.last_offset() != entry.last_offset) throw heap::changed_page_damage();
  std::optional<heap::StayingRows> rows;
  if (!entry.is_plain) {
    rows.emplace(finder_.rows_of(page));
    // The map of a TOAST table also leaves out the values of dropped columns.
    if (entry.roots != (work_.part->is_toast() ? entry.roots & rows->roots() : rows->roots()))
      throw heap::changed_page_damage();
  }
  OffsetSet roots = entry.roots;
  if (entry.first_block < blocks_.first) {
    // These rows are on the pages of the task before.
    std::size_t earlier = 0;
    for (BlockNumber block = entry.first_block; block < blocks_.first; ++block)
      earlier += map_.new_pages()[block.value].roots;
    for (earlier -= entry.first_offset - 1U; earlier > 0; --earlier) roots.erase(roots.first());
  }
  while (!roots.empty() && next_ < blocks_.end) {
    if (!std::exchange(is_open_, true)) packer_.start(forks_.main.draft(), next_);
    if (rows) {
      packer_.take(*rows, old_block, roots);
    } else {
      packer_.take_plain(page, roots);
    }
    if (!packer_.is_full()) continue;
    packer_.finish();
    forks_.main.commit_draft(next_);
    ++next_;
    is_open_ = false;
  }
}

void HeapWriter::write_maps(BlockNumber end) const {
  const auto fill_from = [&](std::uint8_t TidMap::NewPage::*field) {
    return [pages = map_.new_pages(), field](BlockNumber first, std::span<std::uint8_t> slots) {
      for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = pages[first.value + i].*field;
    };
  };
  free_space_map::build(end.value, fill_from(&TidMap::NewPage::free_space),
                        [&](BlockNumber block, const Page& page) {
                          forks_.free_space.draft() = page;
                          forks_.free_space.commit_draft(block);
                        });
  using visibility_map::kBlocksPerPage;
  std::vector<std::uint8_t> bits;
  for (BlockNumber block; block.value < visibility_map::page_count(end); ++block) {
    const BlockNumber first{block.value * kBlocksPerPage};
    bits.resize(std::min(kBlocksPerPage, end - first));
    fill_from (&TidMap::NewPage::visibility)(first, bits);
    visibility_map::encode(bits, forks_.visibility.draft());
    forks_.visibility.commit_draft(block);
  }
}

std::size_t heap_copy_state_bytes() {
  return sizeof(CopierState);
}

std::unique_ptr<workers::StagedWork> make_heap_copier(const PartWork& work, OldFork& old,
                                                      HeapWriter& writer) {
  return std::make_unique<HeapCopier>(work, old, writer);
}

}  // namespace pgpvac::rewrite
