// A btree page other than the metapage.
//
// Unless it is the rightmost of its level, its first item is the high key. The items after that
// are entries on a leaf, and pivots on an internal page, where the TID's block is the downlink.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::btree {

// No link leads to the metapage, so its number stands for none.
inline constexpr BlockNumber kMetaBlock{0};
inline constexpr BlockNumber kNoPage{0};
inline constexpr OffsetNumber kHighKey = 1;

namespace flag {
inline constexpr std::uint16_t kLeaf = 0x1;
inline constexpr std::uint16_t kRoot = 0x2;
inline constexpr std::uint16_t kDeleted = 0x4;
inline constexpr std::uint16_t kMeta = 0x8;
inline constexpr std::uint16_t kHalfDead = 0x10;  // without a downlink, but still with siblings
inline constexpr std::uint16_t kHasGarbage = 0x40;
inline constexpr std::uint16_t kIncompleteSplit = 0x80;  // the right sibling has no downlink yet
inline constexpr std::uint16_t kHasFullXid = 0x100;
}  // namespace flag

struct Special {
  BlockNumber left;
  BlockNumber right;
  std::uint32_t level = 0;  // on a deleted page without kHasFullXid, the XID of the deletion
  std::uint16_t flags = 0;
  std::uint16_t cycle_id = 0;
};
static_assert(sizeof(Special) == 16);

class Node {
 public:
  // Damage if the page is new, or its flags, level and number of items do not go together.
  explicit Node(PageView page);

  PageView page() const { return page_; }
  const Special& special() const { return special_; }
  BlockNumber left() const { return special_.left; }
  BlockNumber right() const { return special_.right; }
  bool has(std::uint16_t any_of_flags) const { return (special_.flags & any_of_flags) != 0; }
  bool is_rightmost() const { return right() == kNoPage; }

  // What follows does not hold for deleted pages.
  std::uint32_t level() const { return special_.level; }
  OffsetNumber first() const { return is_rightmost() ? 1 : 2; }
  OffsetNumber last() const { return page_.last_offset(); }
  std::size_t item_count() const { return last() + 1U - first(); }
  BlockNumber downlink(OffsetNumber offset) const { return IndexTuple(page_, offset).tid().block; }
  // The server keeps the other pages too, even when nothing is left in or below them.
  bool may_be_deleted() const {
    return !is_rightmost() && !has(flag::kRoot | flag::kIncompleteSplit);
  }
  // Of a half-dead leaf: the highest ancestor that is still to be unlinked with it, or kNoBlock.
  BlockNumber top_parent() const { return downlink(kHighKey); }

  // Of a deleted page.
  Xid short_deletion_xid() const { return {special_.level}; }
  bool is_reusable(const Context& context) const;

 private:
  PageView page_;
  Special special_;
};

// Damage unless the block is a page of that level, and not deleted.
Node read_node(PageSource& pages, BlockNumber block, std::uint32_t level, Page& into);

// A leaf that names no top parent. Its high key is a copy of `pivot`, or blank if that is empty.
void make_half_dead(Page& page, BlockNumber left, BlockNumber right, Bytes pivot);
void make_deleted(Page& page, const Context& context, std::uint32_t level, BlockNumber left,
                  BlockNumber right);

}  // namespace pgpvac::index::btree
