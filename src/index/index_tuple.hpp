// The tuple header that btree, hash, GiST and GIN share (IndexTupleData, itup.h), and the special
// area at the end of an index page.
//
//   0 t_tid   6 t_info: the tuple's size and three flags   8 the null bitmap, if any; values
#pragma once

#include "format/page.hpp"

namespace pgpvac::index {

inline constexpr std::size_t kIndexTupleHeaderSize = 8;  // sizeof(IndexTupleData), itup.h
// No index page holds more line pointers than this, as every item has at least a header.
inline constexpr std::size_t kMaxIndexItems =
    (kPageSize - kPageHeaderSize) / (kIndexTupleHeaderSize + sizeof(LinePointer));

class IndexTuple {
 public:
  static constexpr std::size_t kInfoAt = kTidSize;         // IndexTupleData.t_info
  static constexpr std::uint16_t kSizeMask = 0x1FFF;       // INDEX_SIZE_MASK, itup.h
  static constexpr std::uint16_t kAmReservedBit = 0x2000;  // INDEX_AM_RESERVED_BIT
  static constexpr std::uint16_t kHasVarWidth = 0x4000;    // INDEX_VAR_MASK
  static constexpr std::uint16_t kHasNulls = 0x8000;       // INDEX_NULL_MASK

  // Throws Damage unless the item lies inside the page, and its header and its line pointer agree
  // on its size.
  IndexTuple(PageView page, OffsetNumber offset)
      : bytes_(page.item(offset, kIndexTupleHeaderSize)) {
    if ((info() & kSizeMask) != bytes_.size()) throw_wrong_size(offset, info(), bytes_.size());
  }

  // For a tuple that is known to be sound.
  explicit IndexTuple(const std::byte* tuple)
      : bytes_(tuple, load<std::uint16_t>(tuple + kInfoAt) & kSizeMask) {}

  // Keeps the other flags in the tuple's header.
  static void set_size(std::byte* tuple, std::size_t size, bool am_reserved_bit) {
    const std::size_t flags = load<std::uint16_t>(tuple + kInfoAt) & ~(kSizeMask | kAmReservedBit);
    store(tuple + kInfoAt,
          static_cast<std::uint16_t>(flags | size | (am_reserved_bit ? kAmReservedBit : 0)));
  }

  Bytes bytes() const { return bytes_; }
  // A heap TID, or whatever else the method keeps in its place.
  Tid tid() const { return load_tid(bytes_.data()); }
  std::uint16_t info() const { return load<std::uint16_t>(bytes_.data() + kInfoAt); }
  bool has_am_reserved_bit() const { return (info() & kAmReservedBit) != 0; }
  // The tuple's values, which follow the header and its null bitmap. The result is empty if the
  // first value is NULL.
  Bytes from_first_value() const {
    const Bytes rest = bytes_.subspan(kIndexTupleHeaderSize);
    if ((info() & kHasNulls) == 0) return rest;
    // With its padding, the bitmap takes kMaxAlign bytes. A set bit means that a value is present.
    const bool has_first = rest.size() > kMaxAlign && (load<std::uint8_t>(rest.data()) & 1) != 0;
    return has_first ? rest.subspan(kMaxAlign) : Bytes{};
  }

 private:
  [[noreturn]] static void throw_wrong_size(OffsetNumber offset, std::uint16_t info,
                                            std::size_t length);

  Bytes bytes_;
};

// The page's last offset. Throws Damage if it is above kMaxIndexItems, so that callers can index
// arrays of that size with any offset up to it.
OffsetNumber checked_last_offset(PageView page);

[[noreturn]] void throw_wrong_special_size(PageView page, std::size_t expected);

// The special area of a page that is not new, which the server calls its opaque data. Throws Damage
// unless the area has the size of a `Special`.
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
