// The tuples of the entry tree. The TID in their header points to no row, but holds:
//
//                          block number                     offset number
//   with a posting list    where in the tuple it starts     the number of its TIDs
//   with a posting tree    the tree's root                  kTreePosting
//   on an inner page       the child                        zero
//
// The column number, the key and the null category follow the header, and are copied without being
// understood. A posting list comes last.
#pragma once

#include "index/gin/page.hpp"
#include "index/gin/posting_list.hpp"

namespace pgpvac::index::gin {

// The largest tuple that the server makes. Three of them fit on a page.
inline constexpr std::size_t kMaxEntrySize = 2712;           // GinMaxItemSize, ginblock.h
inline constexpr OffsetNumber kTreePosting = 0xFFFF;         // GIN_TREE_POSTING
inline constexpr std::uint32_t kCompressedBit = 0x80000000;  // GIN_ITUP_COMPRESSED

// A tuple on a leaf.
class EntryTuple {
 public:
  EntryTuple(PageView page, OffsetNumber offset) : tuple_(page, offset), tid_(tuple_.tid()) {}

  Bytes bytes() const { return tuple_.bytes(); }
  bool has_tree() const { return tid_.offset == kTreePosting; }
  BlockNumber root() const { return tid_.block; }
  std::size_t tid_count() const { return has_tree() ? 0 : tid_.offset; }
  ListForm form() const {
    return (tid_.block.value & kCompressedBit) != 0 ? ListForm::compressed : ListForm::plain;
  }

  // Throws Damage if the list lies outside the tuple.
  Bytes list() const;
  // All that precedes the list, including the header. If there is a list, list() must have accepted
  // it. The tuple must have a tree or at least one TID.
  Bytes key() const { return has_tree() ? bytes() : bytes().first(list_start()); }

 private:
  std::size_t list_start() const { return tid_.block.value & ~kCompressedBit; }

  IndexTuple tuple_;
  Tid tid_;
};

// Adds one list for each tuple of a leaf from `first` to `last`. The list is empty for a tuple that
// points to a posting tree.
void decode_entries(PageView page, OffsetNumber first, OffsetNumber last, PageLists& lists);

// Each of these forms a tuple at `to` from what EntryTuple::key() gave, and returns it.
//
// The caller has already written the list, of `list_size` bytes, at `to + key.size()`.
Bytes form_list_entry(Bytes key, ListForm form, std::size_t tid_count, std::size_t list_size,
                      std::byte* to);
Bytes form_tree_entry(Bytes key, BlockNumber root, std::byte* to);
Bytes form_downlink(Bytes key, BlockNumber child, std::byte* to);

}  // namespace pgpvac::index::gin
