// How a leaf's slot stands for the offsets of one block.
//
//   below 2^27   up to three offsets of 9 bits each; zeros are unused
//   from 2^27    2^27 plus the place of a bitmap in the arena, counted in 8-byte words
//
// A bitmap has 1 to 5 words. Its lowest three bits say how many, and offset n is bit n + 2.
#pragma once

#include "format/offset_set.hpp"
#include "tidset/nodes.hpp"

namespace pgpvac::tidset {

using Word = std::uint64_t;

inline constexpr unsigned kOffsetBits = 9;
inline constexpr unsigned kMostEmbedded = 3;
inline constexpr Slot kFirstBitmapSlot = Slot{1} << (kOffsetBits * kMostEmbedded);
inline constexpr std::uint64_t kAddressableBytes =
    ((std::uint64_t{1} << 32) - kFirstBitmapSlot) * sizeof(Word);

inline constexpr unsigned kBitmapShift = 2;
inline constexpr Word kBitmapLengthMask = 7;
inline constexpr unsigned kMostBitmapWords = (kMaxHeapOffset + kBitmapShift) / 64 + 1;
static_assert(kMaxHeapOffset < 1U << kOffsetBits && kMostBitmapWords == OffsetSet{}.words.size());

constexpr bool is_bitmap(Slot slot) {
  return slot >= kFirstBitmapSlot;
}

inline const Word* bitmap_at(const std::byte* arena, Slot slot) {
  return reinterpret_cast<const Word*>(arena) + (slot - kFirstBitmapSlot);
}

constexpr OffsetNumber embedded_offset(Slot slot, unsigned index) {
  return static_cast<OffsetNumber>((slot >> (kOffsetBits * index)) % (1U << kOffsetBits));
}

// The two tests are free of branches, as their answers cannot be predicted.
inline bool embedded_contains(Slot slot, OffsetNumber offset) {
  unsigned matches = 0;
  for (unsigned index = 0; index < kMostEmbedded; ++index)
    matches += embedded_offset(slot, index) == offset ? 1 : 0;
  return (offset != 0 ? matches : 0) != 0;
}

inline bool bitmap_contains(const Word* bitmap, OffsetNumber offset) {
  const unsigned bit = offset + kBitmapShift;
  const Word covered = offset - 1U < (bitmap[0] & kBitmapLengthMask) * 64 - kBitmapShift - 1;
  return (bitmap[bit / 64 * covered] >> bit % 64 & covered) != 0;
}

// `offsets` has at most kMostEmbedded members.
Slot embed(const OffsetSet& offsets);

// `bitmap` has room for kMostBitmapWords. Returns how many of them count.
unsigned write_bitmap(const OffsetSet& offsets, Word* bitmap);

void read_offsets(const std::byte* arena, Slot slot, OffsetSet& offsets);

}  // namespace pgpvac::tidset
