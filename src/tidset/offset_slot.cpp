#include "tidset/offset_slot.hpp"

namespace pgpvac::tidset {

Slot embed(const OffsetSet& offsets) {
  Slot slot = 0;
  for (unsigned index = 0; index < kMaxBitmapWords; ++index) {
    for (Word rest = offsets.words[index]; rest != 0; rest &= rest - 1)
      slot = slot << kOffsetBits | (index * kWordBits + std::countr_zero(rest));
  }
  return slot;
}

unsigned write_bitmap(const OffsetSet& offsets, Word* bitmap) {
  unsigned length = 1;
  Word carry = 0;
  for (unsigned index = 0; index < kMaxBitmapWords; ++index) {
    bitmap[index] = offsets.words[index] << kBitmapShift | carry;
    carry = offsets.words[index] >> (kWordBits - kBitmapShift);
    if (bitmap[index] != 0) length = index + 1;
  }
  bitmap[0] |= length;
  return length;
}

void read_offsets(const std::byte* arena, Slot slot, OffsetSet& offsets) {
  offsets = {};
  if (is_bitmap(slot)) {
    const Word* bitmap = bitmap_at(arena, slot);
    Word carry = 0;
    for (Word index = bitmap[0] & kBitmapLengthMask; index-- != 0;) {
      offsets.words[index] = bitmap[index] >> kBitmapShift | carry;
      carry = bitmap[index] << (kWordBits - kBitmapShift);
    }
  } else {
    for (unsigned index = 0; index < kMaxEmbedded; ++index)
      offsets.insert(embedded_offset(slot, index));
  }
  // An unused field of the slot, or the top bit of the bitmap's length, has set the bit of offset
  // 0.
  offsets.words[0] &= ~Word{1};
}

}  // namespace pgpvac::tidset
