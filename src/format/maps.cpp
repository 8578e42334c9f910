#include "format/maps.hpp"

#include <vector>

namespace pgpvac {

namespace visibility_map {
namespace {

constexpr unsigned kBitsPerBlock = 2;  // BITS_PER_HEAPBLOCK, visibilitymapdefs.h

// Where in its byte a block's bits start.
constexpr unsigned shift_of(std::size_t index) {
  return index % kBlocksPerByte * kBitsPerBlock;
}

}  // namespace

void decode(PageView page, std::span<std::uint8_t> bits) {
  const auto* map = reinterpret_cast<const std::uint8_t*>(page.data() + kPageHeaderSize);
  for (std::size_t i = 0; i < bits.size(); ++i)
    bits[i] = map[i / kBlocksPerByte] >> shift_of(i) & kBothBits;
}

void encode(std::span<const std::uint8_t> bits, Page& page) {
  page.initialise(0);
  auto* map = reinterpret_cast<std::uint8_t*>(page.data() + kPageHeaderSize);
  for (std::size_t i = 0; i < bits.size(); ++i) {
    map[i / kBlocksPerByte] |= static_cast<std::uint8_t>((bits[i] & kBothBits) << shift_of(i));
  }
}

bool same_bits(PageView a, PageView b) {
  return std::memcmp(a.data() + kPageHeaderSize, b.data() + kPageHeaderSize,
                     kPageSize - kPageHeaderSize) == 0;
}

std::uint8_t bits_at(PageView page, std::uint32_t index) {
  return load<std::uint8_t>(page.data() + kPageHeaderSize + index / kBlocksPerByte) >>
             shift_of(index) &
         kBothBits;
}

void clear_bits(Page& page, std::uint32_t index) {
  page.bytes[kPageHeaderSize + index / kBlocksPerByte] &=
      ~(std::byte{kBothBits} << shift_of(index));
}

std::uint32_t end_of_marks(PageView page) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  for (std::size_t end = kPageSize; end > kPageHeaderSize; end -= kWord) {
    const auto word = load<std::uint64_t>(page.data() + end - kWord);
    if (word != 0)
      return static_cast<std::uint32_t>((end - kPageHeaderSize) * kBlocksPerByte -
                                        std::countl_zero(word) / kBitsPerBlock);
  }
  return 0;
}

}  // namespace visibility_map

namespace free_space_map {
namespace {

constexpr std::size_t kTreeStart = kPageHeaderSize + sizeof(std::int32_t);  // after fp_next_slot
constexpr std::size_t kInnerNodes = 4095;  // NonLeafNodesPerPage, fsm_internals.h
static_assert(kTreeStart + kInnerNodes + kSlotsPerPage == kPageSize);

}  // namespace

BlockNumber block_of(unsigned level, std::uint32_t index) {
  std::uint64_t first_leaf = index;
  for (unsigned i = 0; i < level; ++i) first_leaf *= kSlotsPerPage;
  // In depth-first order a leaf page comes after all leaf pages to its left, after the pages of
  // level 1 up to its own parent, and after the root.
  const std::uint64_t before_leaf = first_leaf + (first_leaf / kSlotsPerPage + 1) + 1;
  return {static_cast<std::uint32_t>(before_leaf - level)};
}

void decode(PageView page, std::span<std::uint8_t> slots) {
  std::memcpy(slots.data(), page.data() + kTreeStart + kInnerNodes, slots.size());
}

std::uint8_t slot_at(PageView page, std::uint32_t index) {
  return load<std::uint8_t>(page.data() + kTreeStart + kInnerNodes + index);
}

void encode(std::span<const std::uint8_t> slots, Page& page) {
  page.initialise(0);
  auto* tree = reinterpret_cast<std::uint8_t*>(page.data() + kTreeStart);
  std::copy(slots.begin(), slots.end(), tree + kInnerNodes);
  // Fill in the tree row by row toward the root. Nodes to the right of the given slots stay zero.
  std::size_t width = slots.size();
  for (std::size_t row = kInnerNodes; row > 0; row /= 2, width = (width + 1) / 2) {
    for (std::size_t i = 0; i < width; ++i) {
      std::uint8_t& parent = tree[row / 2 + i / 2];
      parent = std::max(parent, tree[row + i]);
    }
  }
}

bool same_tree(PageView a, PageView b) {
  return std::memcmp(a.data() + kTreeStart, b.data() + kTreeStart, kPageSize - kTreeStart) == 0;
}

std::uint32_t page_count(BlockNumber relation_end) {
  const std::uint32_t leaf = relation_end.value / kSlotsPerPage;
  return block_of(0, leaf).value + (relation_end.value % kSlotsPerPage != 0 ? 1 : 0);
}

void build(std::uint32_t blocks,
           const std::function<void(BlockNumber, std::span<std::uint8_t>)>& fill,
           const std::function<void(BlockNumber, const Page&)>& visit) {
  std::array<std::uint8_t, kSlotsPerPage> leaf_slots;
  std::array<std::vector<std::uint8_t>, kLevels> roots;
  const auto slot_count = [&](unsigned level) {
    return level == 0 ? std::size_t{blocks} : roots.at(level - 1).size();
  };
  const auto slots_of = [&](unsigned level, std::uint32_t index) {
    const std::uint32_t first = index * kSlotsPerPage;
    const std::size_t count = std::min<std::size_t>(kSlotsPerPage, slot_count(level) - first);
    if (level > 0) return std::span(roots.at(level - 1)).subspan(first, count);
    fill({first}, std::span(leaf_slots).first(count));
    return std::span(leaf_slots).first(count);
  };
  for (unsigned level = 0; level < kLevels; ++level) {
    for (std::uint32_t index = 0; index < divide_up(slot_count(level), kSlotsPerPage); ++index)
      roots.at(level).push_back(std::ranges::max(slots_of(level, index)));
  }
  Page page;
  for (unsigned level = kLevels; level-- > 0;) {
    for (std::uint32_t index = 0; index < roots.at(level).size(); ++index) {
      encode(slots_of(level, index), page);
      visit(block_of(level, index), page);
    }
  }
}

}  // namespace free_space_map

std::uint32_t pages_after_truncation(Fork fork, BlockNumber heap_end) {
  if (fork == Fork::visibility_map) return visibility_map::page_count(heap_end);
  return fork == Fork::free_space_map ? free_space_map::page_count(heap_end) : heap_end.value;
}

}  // namespace pgpvac
