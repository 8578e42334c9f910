#include "tidset/tid_map.hpp"

#include "base/vectorised.hpp"

namespace pgpvac::tidset {
namespace {

using OldPages = std::span<const TidMap::OldPage>;

// The clones matter for the instruction that counts bits.
PGPVAC_VECTORISED std::size_t find_moved(OldPages old_pages, const TidMap::NewPage* new_pages,
                                         std::span<const Tid> old, Tid* __restrict found) {
  // How far ahead to fetch the map, for an index whose order is not the table's.
  constexpr std::size_t kAhead = 12;
  std::size_t gone = 0;
  for (std::size_t i = 0; i < old.size(); ++i) {
    if (i + kAhead < old.size() && old[i + kAhead].block.value < old_pages.size())
      __builtin_prefetch(&old_pages[old[i + kAhead].block.value]);
    const auto [block, offset] = old[i];
    if (block.value >= old_pages.size() || offset > kMaxHeapOffset) [[unlikely]] {
      found[i] = TidMap::kGone;
      ++gone;
      continue;
    }
    // Whether a row stays cannot be predicted, so there is no branch on it. A row that is gone
    // takes the way of the page's first root, and its result is then masked.
    const TidMap::OldPage& page = old_pages[block.value];
    const std::uint64_t word = page.roots.words[offset / 64];
    const auto stays = static_cast<std::uint32_t>(word >> offset % 64 & 1);
    const std::uint32_t rank =
        page.before[offset / 64] + std::popcount(word & ((std::uint64_t{1} << offset % 64) - 1));
    std::uint32_t new_block = page.first_block.value;
    std::uint32_t new_offset = (page.first_offset + rank) & -stays;
    // Most old pages spread over two new ones at most, so that step has no branch either.
    const std::uint32_t on_first = new_pages[new_block].roots;
    const std::uint32_t is_later = new_offset > on_first ? 1 : 0;
    new_offset -= on_first & -is_later;
    new_block += is_later;
    while (new_offset > new_pages[new_block].roots) new_offset -= new_pages[new_block++].roots;
    found[i] = {{new_block & -stays}, static_cast<OffsetNumber>(new_offset)};
    gone += 1 - stays;
  }
  return gone;
}

std::size_t find_unmoved(OldPages old_pages, std::span<const Tid> old, Tid* found) {
  std::size_t gone = 0;
  for (const Tid tid : old) {
    const bool stays =
        tid.block.value < old_pages.size() && old_pages[tid.block.value].roots.contains(tid.offset);
    *found++ = stays ? tid : TidMap::kGone;
    gone += stays ? 0 : 1;
  }
  return gone;
}

}  // namespace

TidMap::TidMap(MutableBytes memory, std::span<OffsetSet> vacancies, BlockNumber old_end, Rows rows)
    : old_pages_(reinterpret_cast<OldPage*>(memory.data()), old_end.value),
      new_pages_(reinterpret_cast<NewPage*>(memory.data() + old_pages_.size_bytes()),
                 (memory.size() - old_pages_.size_bytes()) / sizeof(NewPage)),
      vacancies_(vacancies),
      rows_(rows) {}

void TidMap::set_rows(BlockNumber block, const OffsetSet& roots, const OffsetSet& dead,
                      OffsetNumber last_offset) const {
  OldPage& page = old_pages_[block.value];
  page.roots = roots;
  page.last_offset = last_offset;
  for (std::size_t word = 1; word < page.before.size(); ++word) {
    page.before[word] =
        static_cast<std::uint16_t>(page.before[word - 1] + std::popcount(roots.words[word - 1]));
  }
  if (vacancies_.empty()) return;
  const OffsetSet vacant = OffsetSet::up_to(last_offset) - roots - dead;
  page.has_vacancies = !vacant.empty();
  if (page.has_vacancies) vacancies_[block.value] = vacant;
}

Tid TidMap::find(Tid old) const {
  Tid found;
  find({&old, 1}, &found);
  return found;
}

std::size_t TidMap::find(std::span<const Tid> old, Tid* found) const {
  return rows_ == Rows::move ? find_moved(old_pages_, new_pages_.data(), old, found)
                             : find_unmoved(old_pages_, old, found);
}

}  // namespace pgpvac::tidset
