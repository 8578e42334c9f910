#include "index/btree/upper_levels.hpp"

#include <algorithm>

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

// The page must keep room for a high key of any size. That leaves it two thirds full, which is
// about what the server does (BTREE_NONLEAF_FILLFACTOR).
bool has_room(const OpenPage& page, const Pivot& pivot) {
  const std::size_t pointers = (page.item_count + 2) * sizeof(LinePointer);
  return pointers + page.item_bytes + pivot.bytes().size() + kMaxItemSize <= kItemRoom;
}

}  // namespace

void build_page(Page& page, const Special& special, Bytes high_key, Bytes items) {
  constexpr std::size_t kSpecialStart = kPageSize - sizeof(Special);
  const std::size_t upper = kSpecialStart - high_key.size() - items.size();
  std::byte* const data = page.data();
  std::ranges::copy(items, std::ranges::copy(high_key, data + upper).out);

  // The sizes are read from the source, as the copy may not have reached the cache yet.
  std::size_t lower = kPageHeaderSize;
  std::size_t position = upper;
  for (const Bytes part : {high_key, items}) {
    for (std::size_t at = 0; at < part.size(); lower += sizeof(LinePointer)) {
      const std::size_t size = IndexTuple(&part[at]).bytes().size();
      store(data + lower, LinePointer::make(LineState::normal, position, size));
      at += size;
      position += size;
    }
  }
  std::memset(data + lower, 0, upper - lower);
  page.set_header(lower, upper, kSpecialStart);
  store_special(page, special);
}

void UpperLevels::add_leaf(BlockNumber closed, const Pivot& high_key, BlockNumber next,
                           std::vector<BuiltPage>& built) {
  for (std::uint32_t level = 1;; ++level) {
    OpenPage& page = levels_.at(level - 1);
    if (level > height_) {
      height_ = level;
      open(page, allocate(), kNoPage, closed);
    }
    if (has_room(page, high_key)) {
      const std::size_t position = page.item_bytes;
      append(page, high_key);
      store_tid(&page.items[position], {next, load_tid(&page.items[position]).offset});
      return;
    }
    const BlockNumber sibling = allocate();
    closed = page.block;
    build_page(built.emplace_back(BuiltPage{closed}).page, {page.left, sibling, level},
               high_key.bytes(), page.bytes());
    open(page, sibling, closed, next);
    next = sibling;
  }
}

BlockNumber UpperLevels::finish(std::vector<BuiltPage>& built) const {
  for (std::uint32_t level = 1; level <= height_; ++level) {
    const OpenPage& page = levels_.at(level - 1);
    const Special special{page.left, kNoPage, level,
                          level == height_ ? flag::kRoot : std::uint16_t{0}};
    build_page(built.emplace_back(BuiltPage{page.block}).page, special, {}, page.bytes());
  }
  return built.back().block;
}

}  // namespace pgpvac::index::btree
