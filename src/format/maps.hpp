// The pages of a relation's two maps.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "format/page.hpp"

namespace pgpvac {

// A table's two maps take at least this many pages: one, and one for each level of the tree.
inline constexpr std::uint64_t kSmallestMaps = 4;

// Two bits for each heap block, straight after the page header.
namespace visibility_map {

inline constexpr std::uint32_t kBlocksPerByte = 4;  // HEAPBLOCKS_PER_BYTE, visibilitymap.c
inline constexpr std::uint32_t kBlocksPerPage = (kPageSize - kPageHeaderSize) * kBlocksPerByte;
inline constexpr std::uint8_t kAllVisible = 1;  // VISIBILITYMAP_ALL_VISIBLE, visibilitymapdefs.h
inline constexpr std::uint8_t kAllFrozen = 2;   // VISIBILITYMAP_ALL_FROZEN
inline constexpr std::uint8_t kBothBits = kAllVisible | kAllFrozen;  // VISIBILITYMAP_VALID_BITS

// `bits` has one element for each block that the page covers, or fewer.
void decode(PageView page, std::span<std::uint8_t> bits);
// Takes the two low bits of each element. Blocks past `bits` get none.
void encode(std::span<const std::uint8_t> bits, Page& page);
bool same_bits(PageView a, PageView b);
// Both count blocks from the first that the page covers.
std::uint8_t bits_at(PageView page, std::uint32_t index);
void clear_bits(Page& page, std::uint32_t index);
// One past the last block that has a bit set.
std::uint32_t end_of_marks(PageView page);

constexpr std::uint32_t page_count(BlockNumber heap_end) {
  return static_cast<std::uint32_t>(divide_up(heap_end.value, kBlocksPerPage));
}

}  // namespace visibility_map

// A tree of pages with three levels, stored depth first. After its header and a search hint, each
// page holds a binary tree in which a node is the maximum of its children, and whose leaves are
// called slots. On level 0 a slot is the free space of one block. On a higher level it repeats the
// root of a page below.
namespace free_space_map {

inline constexpr std::uint32_t kSlotsPerPage = 4069;  // SlotsPerFSMPage, fsm_internals.h
inline constexpr unsigned kLevels = 3;                // FSM_TREE_DEPTH, freespace.c
inline constexpr std::size_t kBytesPerCategory = 32;  // FSM_CAT_STEP
inline constexpr std::uint8_t kWholePage = 255;       // the highest category

constexpr std::uint8_t category(std::size_t free_bytes) {
  return static_cast<std::uint8_t>(
      std::min<std::size_t>(free_bytes / kBytesPerCategory, kWholePage));
}

// Where the `index`th page of a level lies.
BlockNumber block_of(unsigned level, std::uint32_t index);
void decode(PageView page, std::span<std::uint8_t> slots);
std::uint8_t slot_at(PageView page, std::uint32_t index);
// Slots past `slots` are zero.
void encode(std::span<const std::uint8_t> slots, Page& page);
// Compares the trees, not the search hints.
bool same_tree(PageView a, PageView b);

std::uint32_t page_count(BlockNumber relation_end);

// Makes every page of the map for that many blocks, the upper levels first. `fill` is given the
// first block of a leaf page and its slots, and is called twice for each.
void build(std::uint32_t blocks,
           const std::function<void(BlockNumber, std::span<std::uint8_t>)>& fill,
           const std::function<void(BlockNumber, const Page&)>& visit);

}  // namespace free_space_map

// How many pages a fork keeps when its table is cut off at `heap_end`.
std::uint32_t pages_after_truncation(Fork fork, BlockNumber heap_end);

}  // namespace pgpvac
