// The lists of items in entry tuples and on the leaves of posting trees. A list has no header: its
// owner knows the number of items. An item is a TID and then, unless it is NULL, its additional
// information (rumDataPageLeafRead in rum.h, rumPlaceToDataPageLeaf in rumdatapage.c).
//
// As a rule, a TID is two numbers: how far its block lies after that of the item before, and its
// offset. Each has seven bits to a byte, the lowest first, with the high bit set in every byte but
// the last. The offset's last byte has only six, because its seventh bit says NULL. Under
// order_by_attach a TID has its usual six bytes, and the offset's highest bit says NULL.
//
// A list starts at an aligned address, so alignment can be counted from its start.
#pragma once

#include "index/rum/layout.hpp"

namespace pgpvac::index::rum {

inline constexpr OffsetNumber kNullInfoFlag = 0x8000;  // ALT_ADD_INFO_NULL_FLAG

struct ListItem {
  Tid tid;
  Bytes info;  // without padding; empty for NULL

  // The alignment that the information needs.
  std::size_t alignment_in(const ItemFormat& format) const;
  // The information as the Datum of a type that is passed by value, or zero if it cannot be one.
  std::uint64_t datum() const;
};

class ListReader {
 public:
  // `bytes` may go on after the list's end.
  ListReader(Bytes bytes, const ItemFormat& format) : bytes_(bytes), format_(format) {}

  // Moves to the next item. Returns false if the bytes are not one: if they run out, if no row can
  // have the TID, or if TIDs that must rise do not.
  bool advance() { return read_tid() && read_info(); }
  // Before the first advance(), its TID is (0,0).
  const ListItem& item() const { return item_; }
  // Where the next item starts.
  std::size_t position() const { return position_; }

 private:
  bool read_tid();
  bool read_number(unsigned last_byte_mask, std::uint64_t& number);
  bool read_info();

  Bytes bytes_;
  ItemFormat format_;
  std::size_t position_ = 0;
  ListItem item_;
  bool has_info_ = false;
};

// How far a list has been written. It is part of a stored format.
struct ListEnd {
  Tid last_tid;
  std::uint16_t size = 0;
  std::uint16_t count = 0;
};

// Appends an item to the list at the start of `room`, or returns false if it does not fit. Unless
// the format has whole TIDs, the item's TID must lie above the last.
//
// A subset of a list never needs more room than the whole: the sum of two differences takes no more
// bytes than the two did, and padding never moves a value past the place where it was.
bool try_append(const ListItem& item, const ItemFormat& format, MutableBytes room, ListEnd& end);

}  // namespace pgpvac::index::rum
