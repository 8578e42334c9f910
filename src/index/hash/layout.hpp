// The pages of a hash index. The server's names beside the definitions are from hash.h.
//
// A bucket is a primary page and a doubly linked chain of overflow pages. A tuple is a heap TID and
// a 32-bit hash code, and each page is sorted by hash code. Bitmap pages have one bit for each
// overflow page, which is set while that page is in use.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::hash {

inline constexpr BlockNumber kMetaBlock{0};  // HASH_METAPAGE
// The HASH_VERSION of 9.6. Its pages are alike, but each of its phases doubles the buckets.
inline constexpr std::uint32_t kUnloggedVersion = 2;

enum class PageType : std::uint8_t {
  unused = 0,    // LH_UNUSED_PAGE
  overflow = 1,  // LH_OVERFLOW_PAGE
  primary = 2,   // LH_BUCKET_PAGE
  bitmap = 4,    // LH_BITMAP_PAGE
  meta = 8,      // LH_META_PAGE
};

namespace flag {
inline constexpr std::uint16_t kTypeMask = 0xF;         // LH_PAGE_TYPE
inline constexpr std::uint16_t kBeingPopulated = 0x10;  // LH_BUCKET_BEING_POPULATED
inline constexpr std::uint16_t kBeingSplit = 0x20;      // LH_BUCKET_BEING_SPLIT
// The bucket has been split, and still holds the tuples that were copied to the new bucket.
inline constexpr std::uint16_t kNeedsSplitCleanup = 0x40;  // LH_BUCKET_NEEDS_SPLIT_CLEANUP
inline constexpr std::uint16_t kHasDeadTuples = 0x80;      // LH_PAGE_HAS_DEAD_TUPLES
}  // namespace flag

// HashPageOpaqueData. The default values are those of an unused page.
struct Special {
  static constexpr std::uint16_t kPageId = 0xFF80;        // HASHO_PAGE_ID
  static constexpr std::uint32_t kNoBucket = 0xFFFFFFFF;  // InvalidBucket

  // A primary page has no previous page. It keeps here the value that Meta::max_bucket had when
  // the bucket was last split.
  BlockNumber previous = kNoBlock;   // hasho_prevblkno
  BlockNumber next = kNoBlock;       // hasho_nextblkno
  std::uint32_t bucket = kNoBucket;  // hasho_bucket
  std::uint16_t flags = 0;           // hasho_flag
  std::uint16_t page_id = kPageId;   // hasho_page_id

  PageType type() const { return static_cast<PageType>(flags & flag::kTypeMask); }
  bool holds_tuples() const { return type() == PageType::primary || type() == PageType::overflow; }
  bool has(std::uint16_t any_of_flags) const { return (flags & any_of_flags) != 0; }
};
static_assert(sizeof(Special) == 16);

// Every tuple has the same size: a header and the hash code, with padding.
inline constexpr std::size_t kTupleSize = 16;
inline constexpr std::size_t kTuplesPerPage =
    (kPageSize - kPageHeaderSize - sizeof(Special)) / (kTupleSize + sizeof(LinePointer));

// Throws Damage unless it is a page of a hash index. A new page counts as unused.
Special read_special(PageView page);

inline constexpr std::size_t kBitmapBytes = 4096;  // BMPGSZ_BYTE, with pages of 8 kB

// Where in the bitmap pages an overflow page's bit lies.
struct BitmapBit {
  std::uint32_t number = 0;  // the bit number, counted across all bitmap pages
  BlockNumber block;
  std::size_t byte = 0;  // the position in that block
  std::byte mask{};
};

inline constexpr std::size_t kMaxSplitpointPhases = 98;  // HASH_MAX_SPLITPOINTS
inline constexpr std::size_t kMaxBitmaps = 1024;         // HASH_MAX_BITMAPS

// HashMetaPageData.
//
// Room for new buckets is allocated in steps, which the server calls splitpoint phases. The primary
// pages of one phase lie together. After them come the overflow pages that were added before the
// next phase began.
struct Meta {
  std::uint32_t magic;           // hashm_magic
  std::uint32_t version;         // hashm_version
  double tuple_count;            // hashm_ntuples
  std::uint16_t fill_factor;     // hashm_ffactor
  std::uint16_t bucket_bytes;    // hashm_bsize
  std::uint16_t bitmap_bytes;    // hashm_bmsize
  std::uint16_t bitmap_shift;    // hashm_bmshift
  std::uint32_t max_bucket;      // hashm_maxbucket
  std::uint32_t high_mask;       // hashm_highmask
  std::uint32_t low_mask;        // hashm_lowmask
  std::uint32_t last_phase;      // hashm_ovflpoint
  std::uint32_t first_free_bit;  // hashm_firstfree: no bit below it is clear
  std::uint32_t bitmap_count;    // hashm_nmaps
  std::uint32_t hash_function;   // hashm_procid
  // For each phase, the number of overflow and bitmap pages in it and in all earlier phases.
  std::array<std::uint32_t, kMaxSplitpointPhases> spares;  // hashm_spares
  std::array<std::uint32_t, kMaxBitmaps> bitmap_blocks;    // hashm_mapp

  // The number of buckets that this phase and all earlier ones have room for.
  std::uint64_t buckets_up_to_phase(std::uint32_t phase) const;
  std::uint32_t bucket_of(std::uint32_t hash) const;
  // The block of a bucket's primary page (BUCKET_TO_BLKNO). `bucket` must not be above max_bucket.
  BlockNumber primary_block(std::uint32_t bucket) const;
  // Throws Damage unless the block lies in one of the stretches of overflow pages.
  BitmapBit bit_of(BlockNumber overflow_block) const;
};
static_assert(offsetof(Meta, spares) == 52 && sizeof(Meta) == 4544);

// Throws Damage unless block 0 is the metapage of a hash index in the major's version, and its
// fields agree with each other and with the index's size. Version 2 comes out in the form of
// version 4.
Meta read_meta(const Context& context, PageSource& pages);

// Throws Damage unless the page is a bitmap page in which the bit is set.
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

// Follows a bucket's chain. Throws Damage unless every page belongs to the bucket, and links back
// to the page before it.
Bucket read_bucket(PageSource& pages, const Meta& meta, std::uint32_t number);

}  // namespace pgpvac::index::hash
