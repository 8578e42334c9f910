#include "index/hash/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pgpvac::index::hash {
namespace {

constexpr std::uint32_t kMagic = 0x6440640;  // HASH_MAGIC, hash.h
constexpr std::uint16_t kKnownFlags = flag::kTypeMask | flag::kBeingPopulated | flag::kBeingSplit |
                                      flag::kNeedsSplitCleanup | flag::kHasDeadTuples;
constexpr std::uint16_t kBitmapShift = 15;                    // BMPG_SHIFT, with pages of 8 kB
constexpr std::uint32_t kBitsPerBitmap = 1U << kBitmapShift;  // BMPGSZ_BIT
static_assert(kBitsPerBitmap == kBitmapBytes * 8);

// Version 2 has shorter arrays, so its hashm_mapp lies where later ones still have hashm_spares.
void widen_arrays(Meta& meta, PageView page) {
  constexpr std::size_t kPhases = 32;    // HASH_MAX_SPLITPOINTS
  constexpr std::size_t kBitmaps = 128;  // HASH_MAX_BITMAPS
  using Arrays = std::array<std::uint32_t, kPhases + kBitmaps>;
  const auto both = load<Arrays>(page.data() + kPageHeaderSize + offsetof(Meta, spares));
  meta.spares = {};
  meta.bitmap_blocks = {};
  std::copy_n(both.begin(), kPhases, meta.spares.begin());
  std::copy_n(both.begin() + kPhases, kBitmaps, meta.bitmap_blocks.begin());
}

bool is_consistent(const Meta& meta, BlockNumber end) {
  return meta.last_phase < meta.spares.size() &&
         meta.max_bucket < meta.buckets_up_to_phase(meta.last_phase) &&
         meta.max_bucket < end.value && meta.bitmap_count <= meta.bitmap_blocks.size() &&
         meta.bitmap_shift == kBitmapShift && std::has_single_bit(meta.high_mask + 1) &&
         meta.low_mask == meta.high_mask >> 1 && meta.low_mask <= meta.max_bucket &&
         meta.max_bucket <= meta.high_mask;
}

}  // namespace

Special read_special(PageView page) {
  if (page.is_new()) return {};
  const auto special = load_special<Special>(page);
  const bool may_have_items = special.type() != PageType::unused;
  if (special.page_id != Special::kPageId || (special.flags & ~kKnownFlags) != 0 ||
      std::popcount<unsigned>(special.flags & flag::kTypeMask) > 1 ||
      (!may_have_items && page.last_offset() != 0) ||
      (special.holds_tuples() && page.last_offset() > kTuplesPerPage)) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("no page of a hash index has id {:#x}, flags {:#x} and {} items",
                             special.page_id, special.flags, page.last_offset()));
  }
  return special;
}

// Each of the first phases doubles that number. After them, a doubling is spread over a group of
// four equal phases.
std::uint64_t Meta::buckets_up_to_phase(std::uint32_t phase) const {
  constexpr std::uint32_t kDoublingPhases = 10;  // HASH_SPLITPOINT_GROUPS_WITH_ONE_PHASE
  constexpr std::uint32_t kPhasesPerGroup = 4;   // HASH_SPLITPOINT_PHASES_PER_GRP
  constexpr std::uint32_t kBucketBits = 32;
  if (phase < kDoublingPhases || version == kUnloggedVersion)
    return std::uint64_t{1} << std::min(phase, kBucketBits);
  const std::uint32_t later = phase - kDoublingPhases;
  const std::uint64_t before = std::uint64_t{1} << (kDoublingPhases - 1 + later / kPhasesPerGroup);
  return before + before / kPhasesPerGroup * (later % kPhasesPerGroup + 1);
}

std::uint32_t Meta::bucket_of(std::uint32_t hash) const {
  return (hash & high_mask) <= max_bucket ? hash & high_mask : hash & low_mask;
}

BlockNumber Meta::primary_block(std::uint32_t bucket) const {
  std::uint32_t phase = 0;
  while (buckets_up_to_phase(phase) <= bucket) ++phase;
  return {1 + bucket + (phase == 0 ? 0 : spares.at(phase - 1))};
}

BitmapBit Meta::bit_of(BlockNumber overflow_block) const {
  for (std::uint32_t phase = 1; phase <= last_phase; ++phase) {
    // If the page belongs to this phase, the blocks before it are the metapage, the primary pages
    // up to this phase, and the overflow pages with lower numbers.
    const std::uint64_t number = overflow_block.value - 1 - buckets_up_to_phase(phase);
    if (number >= spares.at(phase - 1) && number < spares.at(phase) &&
        number / kBitsPerBitmap < bitmap_count) {
      return {static_cast<std::uint32_t>(number),
              {bitmap_blocks.at(number / kBitsPerBitmap)},
              kPageHeaderSize + number % kBitsPerBitmap / 8,
              std::byte{1} << number % 8};
    }
  }
  throw bad_link(overflow_block, "the metapage knows of no overflow page here");
}

Meta read_meta(const Context& context, PageSource& pages) {
  Page page;
  pages.read(kMetaBlock, page);
  auto meta = load<Meta>(page.data() + kPageHeaderSize);
  if (meta.version == kUnloggedVersion) widen_arrays(meta, page.view());
  if (meta.magic != kMagic || meta.version != context.version->hash_version() ||
      !is_consistent(meta, context.end) || read_special(page.view()).type() != PageType::meta) {
    throw Damage(ProblemCode::index_page,
                 fmt::format("this is no hash metapage: magic {:#x}, version {}, last bucket {}",
                             meta.magic, meta.version, meta.max_bucket),
                 {}, kMetaBlock.value);
  }
  return meta;
}

void expect_in_use(PageView bitmap, const BitmapBit& bit, BlockNumber overflow_block) {
  if (read_special(bitmap).type() != PageType::bitmap ||
      (bitmap.bytes()[bit.byte] & bit.mask) == std::byte{0}) {
    throw bad_link(overflow_block,
                   fmt::format("the page is in a bucket, but not in use by the bitmap in block {}",
                               bit.block.value));
  }
}

Bucket read_bucket(PageSource& pages, const Meta& meta, std::uint32_t number) {
  Bucket bucket{number};
  Page page;
  // This loop ends even in a damaged index. Each page must link back to the page before it, so a
  // page that is met a second time fails that test.
  for (BlockNumber block = meta.primary_block(number); bucket.chain.empty() || block != kNoBlock;) {
    Special special;
    try {
      pages.read(block, page);
      special = read_special(page.view());
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
    const bool in_place = bucket.chain.empty() ? special.type() == PageType::primary
                                               : special.type() == PageType::overflow &&
                                                     special.previous == bucket.chain.back().block;
    if (!in_place || special.bucket != number) {
      throw bad_link(block, fmt::format("the page should be number {} in the chain of bucket {}",
                                        bucket.chain.size() + 1, number));
    }
    if (bucket.chain.empty()) bucket.primary = special;
    bucket.chain.push_back({block, page.view().last_offset()});
    block = special.next;
  }
  return bucket;
}

}  // namespace pgpvac::index::hash
