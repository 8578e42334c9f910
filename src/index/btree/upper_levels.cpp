#include "index/btree/upper_levels.hpp"

#include <algorithm>

#include "base/vectorised.hpp"

namespace pgpvac::index::btree {
namespace {

void append(OpenPage& page, const Pivot& pivot) {
  std::ranges::copy(pivot.bytes(), &page.items[page.item_bytes]);
  page.item_bytes += static_cast<std::uint32_t>(pivot.bytes().size());
  ++page.item_count;
}

void open(OpenPage& page, BlockNumber block, BlockNumber left, BlockNumber first_child) {
  page.block = block;
  page.left = left;
  page.item_count = page.item_bytes = 0;
  append(page, Pivot::minus_infinity(first_child));
}

// As in the server, a page takes downlinks until it is 70% full (BTREE_NONLEAF_FILLFACTOR), and
// then one more, which becomes its high key. The first three items always fit.
bool has_room(const OpenPage& page, const Pivot& pivot) {
  constexpr std::size_t kLeastFree = kPageSize * 30 / 100;
  const std::size_t free =
      kItemRoom - (page.item_count + 1) * sizeof(LinePointer) - page.item_bytes;
  return free >= pivot.bytes().size() + sizeof(LinePointer) &&
         (free >= kLeastFree || page.item_count < 3);
}

Pivot take_last(OpenPage& page) {
  std::size_t position = 0;
  for (std::uint32_t i = 1; i < page.item_count; ++i)
    position += IndexTuple(&page.items[position]).bytes().size();
  --page.item_count;
  page.item_bytes = static_cast<std::uint32_t>(position);
  return Pivot(IndexTuple(&page.items[position]));
}

PGPVAC_VECTORISED void point_to_items(std::span<const std::uint32_t> starts, std::uint32_t position,
                                      std::byte* __restrict pointers) {
  const std::uint32_t shift = position - starts.front();
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    store(pointers + i * sizeof(LinePointer),
          LinePointer::make(LineState::normal, starts[i] + shift, starts[i + 1] - starts[i]).bits);
  }
}

}  // namespace

void build_page(Page& page, const Special& special, Bytes high_key, Bytes items,
                std::span<const std::uint32_t> starts) {
  constexpr std::size_t kSpecialStart = kPageSize - sizeof(Special);
  const std::size_t upper = kSpecialStart - high_key.size() - items.size();
  std::ranges::copy(items, std::ranges::copy(high_key, page.data() + upper).out);
  std::size_t lower = kPageHeaderSize;
  if (!high_key.empty()) {
    page.set_line_pointer(kHighKey, LinePointer::make(LineState::normal, upper, high_key.size()));
    lower += sizeof(LinePointer);
  }
  point_to_items(starts, static_cast<std::uint32_t>(upper + high_key.size()), page.data() + lower);
  lower += (starts.size() - 1) * sizeof(LinePointer);
  std::memset(page.data() + lower, 0, upper - lower);
  page.set_header(lower, upper, kSpecialStart);
  store_special(page, special);
}

void build_page(Page& page, const Special& special, Bytes high_key, const OpenPage& open) {
  std::vector<std::uint32_t> starts{0};
  while (starts.back() < open.item_bytes) {
    const IndexTuple item(&open.items[starts.back()]);
    starts.push_back(starts.back() + static_cast<std::uint32_t>(item.bytes().size()));
  }
  build_page(page, special, high_key, open.bytes(), starts);
}

void UpperLevels::add_leaf(BlockNumber closed, const Pivot& high_key, BlockNumber next,
                           std::vector<BuiltPage>& built) {
  Pivot downlink = high_key;
  downlink.set_downlink(next);
  for (std::uint32_t level = 1;; ++level) {
    OpenPage& page = levels_.at(level - 1);
    if (level > height_) {
      height_ = level;
      open(page, allocate(), kNoPage, closed);
    }
    if (has_room(page, downlink)) return append(page, downlink);

    const Pivot last = take_last(page);
    const BlockNumber sibling = allocate();
    closed = page.block;
    build_page(built.emplace_back(BuiltPage{closed}).page, {page.left, sibling, level},
               last.bytes(), page);
    open(page, sibling, closed, IndexTuple(last.bytes().data()).tid().block);
    append(page, downlink);
    downlink = last;
    downlink.set_downlink(sibling);
  }
}

BlockNumber UpperLevels::finish(std::vector<BuiltPage>& built) const {
  for (std::uint32_t level = 1; level <= height_; ++level) {
    const OpenPage& page = levels_.at(level - 1);
    const Special special{page.left, kNoPage, level,
                          level == height_ ? flag::kRoot : std::uint16_t{0}};
    build_page(built.emplace_back(BuiltPage{page.block}).page, special, {}, page);
  }
  return built.back().block;
}

}  // namespace pgpvac::index::btree
