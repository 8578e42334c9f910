// The tuples of the entry tree. As in GIN, the TID in their header holds where the list starts and
// how many items it has, or a posting tree's root, or a child. After the header come the column's
// number if the index has several, the key, and the list (RumFormTuple, ruminsert.c).
//
// A key that is NULL has a category, which is always the tuple's last byte. So it lies behind the
// list on a leaf, and in the key's padding on an inner page.
#pragma once

#include "index/index_tuple.hpp"
#include "index/rum/page_items.hpp"

namespace pgpvac::index::rum {

// The largest tuple that the server makes. Three of them fit on a page.
inline constexpr std::size_t kMaxEntrySize = 2712;  // RumMaxItemSize, rum.h
using EntryBuffer = std::array<std::byte, kMaxEntrySize>;

// A tuple on a leaf.
class EntryTuple {
 public:
  // Throws Damage if its parts lie outside it, or if the index has no such column.
  EntryTuple(const Layout& layout, PageView page, OffsetNumber offset);

  Bytes bytes() const { return tuple_.bytes(); }
  const ItemFormat& format() const { return format_; }
  // Zero if it points to a posting tree.
  std::size_t item_count() const { return item_count_; }
  // Adds them to `items`. Throws Damage unless they fill the tuple exactly.
  void decode(PageItems& items) const;

  // The part of `buffer` where a new list for this key belongs, with all the room that it may take.
  MutableBytes list_room(EntryBuffer& buffer) const;

  // Each of these forms a tuple with the same key in `buffer`, and returns it.
  //
  // The caller has already written the list to list_room().
  Bytes with_list(const ListEnd& list, EntryBuffer& buffer) const;
  Bytes with_tree(BlockNumber root, EntryBuffer& buffer) const;
  Bytes as_downlink(BlockNumber child, EntryBuffer& buffer) const;

 private:
  std::size_t size_with(std::size_t list_size) const {
    return align_up(key_size_ + list_size + (has_category_ ? 1 : 0), kMaxAlign);
  }
  Bytes form(Tid header, std::size_t list_size, std::size_t size, EntryBuffer& buffer) const;

  IndexTuple tuple_;
  OffsetNumber offset_;
  ItemFormat format_;
  bool has_category_ = false;
  std::size_t key_size_ = 0;  // all that precedes the list, including the header
  std::size_t item_count_ = 0;
};

}  // namespace pgpvac::index::rum
