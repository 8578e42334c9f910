// How the 32-bit slot of a leaf stands for the dead offsets of one block.
//
//   below 2^27   the slot embeds up to three offsets of 9 bits each; unused fields are zero
//   from 2^27    the slot is 2^27 plus the position of a bitmap in the arena, in 8-byte words
//
// A bitmap has 1 to 5 words, and ends with the word of its highest offset. Its lowest three bits
// hold the number of words. Offsets start at 1, so offset n is bit n + 2.
#pragma once

#include "format/offset_set.hpp"
#include "tidset/nodes.hpp"

namespace pgpvac::tidset {

using Word = std::uint64_t;
inline constexpr unsigned kWordBits = 64;

inline constexpr unsigned kOffsetBits = 9;
inline constexpr unsigned kMaxEmbedded = 3;
inline constexpr Slot kFirstBitmapSlot = Slot{1} << (kOffsetBits * kMaxEmbedded);
inline constexpr std::uint64_t kAddressableBytes =
    ((std::uint64_t{1} << 32) - kFirstBitmapSlot) * sizeof(Word);

inline constexpr unsigned kBitmapShift = 2;
inline constexpr Word kBitmapLengthMask = 7;
inline constexpr unsigned kMaxBitmapWords = (kMaxHeapOffset + kBitmapShift) / kWordBits + 1;
static_assert(kMaxHeapOffset < 1U << kOffsetBits && kMaxBitmapWords == OffsetSet{}.words.size());

constexpr bool is_bitmap(Slot slot) {
  return slot >= kFirstBitmapSlot;
}

inline const Word* bitmap_at(const std::byte* arena, Slot slot) {
  return reinterpret_cast<const Word*>(arena) + (slot - kFirstBitmapSlot);
}

constexpr OffsetNumber embedded_offset(Slot slot, unsigned index) {
  return static_cast<OffsetNumber>((slot >> (kOffsetBits * index)) % (1U << kOffsetBits));
}

// These two tests have no branches, because the processor could not predict their answers.
inline bool embedded_contains(Slot slot, OffsetNumber offset) {
  unsigned matches = 0;
  for (unsigned index = 0; index < kMaxEmbedded; ++index)
    matches += embedded_offset(slot, index) == offset ? 1 : 0;
  return (offset != 0 ? matches : 0) != 0;
}

inline bool bitmap_contains(const Word* bitmap, OffsetNumber offset) {
  const unsigned bit = offset + kBitmapShift;
  // One if the offset lies within the bitmap. If not, the result is zero and only word 0 is read.
  const Word covered = offset - 1U < (bitmap[0] & kBitmapLengthMask) * kWordBits - kBitmapShift - 1;
  return (bitmap[bit / kWordBits * covered] >> bit % kWordBits & covered) != 0;
}

// The slot that embeds `offsets`, which must not have more than kMaxEmbedded members.
Slot embed(const OffsetSet& offsets);

// Writes kMaxBitmapWords words to `bitmap`, and returns how many of them have to be kept.
unsigned write_bitmap(const OffsetSet& offsets, Word* bitmap);

void read_offsets(const std::byte* arena, Slot slot, OffsetSet& offsets);

}  // namespace pgpvac::tidset
