// The pages of a hash index.
//
// A bucket is a primary page and a chain of overflow pages. A tuple is a heap TID and a 32-bit
// hash, and each page is sorted by hash. Bitmap pages say which overflow pages are in use.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::hash {

inline constexpr BlockNumber kMetaBlock{0};

enum class PageType : std::uint8_t { unused = 0, overflow = 1, primary = 2, bitmap = 4, meta = 8 };

namespace flag {
inline constexpr std::uint16_t kTypeMask = 0xF;
inline constexpr std::uint16_t kBeingPopulated = 0x10;
inline constexpr std::uint16_t kBeingSplit = 0x20;
inline constexpr std::uint16_t kNeedsSplitCleanup = 0x40;  // still holds tuples that have moved
inline constexpr std::uint16_t kHasDeadTuples = 0x80;
}  // namespace flag

// By default, that of an unused page.
struct Special {
  static constexpr std::uint16_t kPageId = 0xFF80;

  BlockNumber previous = kNoBlock;  // on a primary page, the last bucket as of its latest split
  BlockNumber next = kNoBlock;
  std::uint32_t bucket = 0xFFFFFFFF;
  std::uint16_t flags = 0;
  std::uint16_t page_id = kPageId;

  PageType type() const { return static_cast<PageType>(flags & flag::kTypeMask); }
  bool holds_tuples() const { return type() == PageType::primary || type() == PageType::overflow; }
  bool has(std::uint16_t any_of_flags) const { return (flags & any_of_flags) != 0; }
};
static_assert(sizeof(Special) == 16);

inline constexpr std::size_t kTupleSize = 16;
inline constexpr std::size_t kTuplesPerPage =
    (kPageSize - kPageHeaderSize - sizeof(Special)) / (kTupleSize + sizeof(LinePointer));

// Damage unless it is a page of a hash index. A new page is unused.
Special read_special(PageView page);

// Where an overflow page's bit is.
struct BitmapBit {
  std::uint32_t number = 0;  // among all overflow pages
  BlockNumber block;
  std::size_t byte = 0;  // in that page
  std::byte mask{};
};

// Buckets are added in phases. Each phase's primary pages lie together, followed by the overflow
// pages that were added while it was the last.
struct Meta {
  std::uint32_t magic;
  std::uint32_t version;
  double tuple_count;
  std::uint16_t fill_factor;
  std::uint16_t bucket_bytes;
  std::uint16_t bitmap_bytes;
  std::uint16_t bitmap_shift;
  std::uint32_t last_bucket;
  std::uint32_t high_mask;
  std::uint32_t low_mask;
  std::uint32_t last_phase;
  std::uint32_t first_free_bit;  // no bit below it is clear
  std::uint32_t bitmap_count;
  std::uint32_t hash_function;
  std::array<std::uint32_t, 98> overflow_pages_up_to_phase;
  std::array<std::uint32_t, 1024> bitmap_blocks;

  std::uint32_t bucket_of(std::uint32_t hash) const;
  // `bucket` is at most last_bucket.
  BlockNumber primary_block(std::uint32_t bucket) const;
  // Damage unless the block lies where overflow pages do.
  BitmapBit bit_of(BlockNumber overflow_block) const;
};
static_assert(offsetof(Meta, overflow_pages_up_to_phase) == 52 && sizeof(Meta) == 4544);

// Damage unless it is the metapage of a hash index in version 4, and fits the index's size.
Meta read_meta(const Context& context, PageSource& pages);

// Damage unless the page is a bitmap page in which the bit is set.
void expect_in_use(PageView bitmap, const BitmapBit& bit, BlockNumber overflow_block);

struct ChainLink {
  BlockNumber block;
  std::size_t tuples = 0;
};

struct Bucket {
  std::uint32_t number = 0;
  Special primary;
  std::vector<ChainLink> chain;  // from the primary page on
};

// Damage unless every page belongs to the bucket, and links back to the one before.
Bucket read_bucket(PageSource& pages, const Meta& meta, std::uint32_t number);

}  // namespace pgpvac::index::hash
