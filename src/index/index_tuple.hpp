// The tuple header that btree, hash, GiST and GIN share.
//
//   0 TID   6 info: bits 0-12 size, 13 the method's own, 14 has varying widths, 15 has nulls
#pragma once

#include "format/page.hpp"

namespace pgpvac::index {

inline constexpr std::size_t kIndexTupleHeaderSize = 8;
// No page holds more line pointers.
inline constexpr std::size_t kMaxIndexItems =
    (kPageSize - kPageHeaderSize) / (kIndexTupleHeaderSize + sizeof(LinePointer));

class IndexTuple {
 public:
  static constexpr std::uint16_t kSizeMask = 0x1FFF;
  static constexpr std::uint16_t kMethodBit = 0x2000;

  // Damage unless the item lies inside the page, and agrees with its line pointer on its size.
  IndexTuple(PageView page, OffsetNumber offset)
      : bytes_(page.item(offset, kIndexTupleHeaderSize)) {
    if ((info() & kSizeMask) != bytes_.size()) throw_wrong_size(offset, info(), bytes_.size());
  }

  Bytes bytes() const { return bytes_; }
  // A heap TID, or whatever else the method keeps in its place.
  Tid tid() const { return load_tid(bytes_.data()); }
  std::uint16_t info() const { return load<std::uint16_t>(bytes_.data() + kTidSize); }
  bool has_method_bit() const { return (info() & kMethodBit) != 0; }
  // All that follows the header and its null bitmap. Empty if the first value is NULL.
  Bytes from_first_value() const {
    constexpr std::uint16_t kHasNulls = 0x8000;  // INDEX_NULL_MASK
    const Bytes rest = bytes_.subspan(kIndexTupleHeaderSize);
    if ((info() & kHasNulls) == 0) return rest;
    const bool has_first = rest.size() > kMaxAlign && (load<std::uint8_t>(rest.data()) & 1) != 0;
    return has_first ? rest.subspan(kMaxAlign) : Bytes{};
  }

 private:
  [[noreturn]] static void throw_wrong_size(OffsetNumber offset, std::uint16_t info,
                                            std::size_t length);

  Bytes bytes_;
};

// The page's last offset. Damage if it is above kMaxIndexItems, so arrays of that size are safe.
OffsetNumber checked_last_offset(PageView page);

[[noreturn]] void throw_wrong_special_size(PageView page, std::size_t expected);

// The special area of a page that is not new. Damage unless it has the size of a `Special`.
template <typename Special>
Special load_special(PageView page) {
  constexpr std::size_t kSize = align_up(sizeof(Special), kMaxAlign);
  if (page.special() != kPageSize - kSize) throw_wrong_special_size(page, kSize);
  return load<Special>(page.data() + kPageSize - kSize);
}

template <typename Special>
void store_special(Page& page, const Special& special) {
  store(page.data() + kPageSize - align_up(sizeof(Special), kMaxAlign), special);
}

}  // namespace pgpvac::index
