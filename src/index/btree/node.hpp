// A btree page other than the metapage. The server's names beside the definitions are from
// nbtree.h.
//
// Unless the page is the rightmost of its level, its first item is the high key, the upper bound of
// its keys. On a leaf, the other items are entries, which point to rows. On an internal page they
// are pivots, which separate the children; the block number in a pivot's TID is the downlink to a
// child.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::btree {

// No link leads to the metapage, so in a link its block number means that there is no page.
inline constexpr BlockNumber kMetaBlock{0};   // BTREE_METAPAGE
inline constexpr BlockNumber kNoPage{0};      // P_NONE
inline constexpr OffsetNumber kHighKey = 1;   // P_HIKEY
inline constexpr OffsetNumber kFirstKey = 2;  // P_FIRSTKEY

namespace flag {
inline constexpr std::uint16_t kLeaf = 0x1;     // BTP_LEAF
inline constexpr std::uint16_t kRoot = 0x2;     // BTP_ROOT
inline constexpr std::uint16_t kDeleted = 0x4;  // BTP_DELETED
inline constexpr std::uint16_t kMeta = 0x8;     // BTP_META
// The leaf has lost its downlink, but its siblings still link to it.
inline constexpr std::uint16_t kHalfDead = 0x10;  // BTP_HALF_DEAD
// A mark for a running VACUUM, on the rightmost page of a group that has split.
inline constexpr std::uint16_t kSplitEnd = 0x20;  // BTP_SPLIT_END
// A hint that scans have marked some entries LP_DEAD.
inline constexpr std::uint16_t kHasGarbage = 0x40;  // BTP_HAS_GARBAGE
// The page has split, and its new right sibling has no downlink yet.
inline constexpr std::uint16_t kIncompleteSplit = 0x80;  // BTP_INCOMPLETE_SPLIT
// The page is deleted, and holds the 64-bit XID of its deletion.
inline constexpr std::uint16_t kHasFullXid = 0x100;  // BTP_HAS_FULLXID
}  // namespace flag

// BTPageOpaqueData.
struct Special {
  BlockNumber left;            // btpo_prev
  BlockNumber right;           // btpo_next
  std::uint32_t level = 0;     // btpo_level; the deletion XID if kDeleted lacks kHasFullXid
  std::uint16_t flags = 0;     // btpo_flags
  std::uint16_t cycle_id = 0;  // btpo_cycleid
};
static_assert(sizeof(Special) == 16);

class Node {
 public:
  // Throws Damage if the page is new, or if its flags, level and number of items contradict each
  // other.
  explicit Node(PageView page);

  PageView page() const { return page_; }
  const Special& special() const { return special_; }
  BlockNumber left() const { return special_.left; }
  BlockNumber right() const { return special_.right; }
  bool has(std::uint16_t any_of_flags) const { return (special_.flags & any_of_flags) != 0; }
  bool is_rightmost() const { return right() == kNoPage; }

  // The functions of this group are only for pages that are not deleted. first() and last() are the
  // offsets of the entries or pivots, which excludes the high key.
  std::uint32_t level() const { return special_.level; }
  OffsetNumber first() const { return is_rightmost() ? kHighKey : kFirstKey; }
  OffsetNumber last() const { return page_.last_offset(); }
  std::size_t item_count() const { return last() + 1U - first(); }
  BlockNumber downlink(OffsetNumber offset) const { return IndexTuple(page_, offset).tid().block; }
  // The server never deletes the root, the rightmost page of a level or a page with an incomplete
  // split, even when it is empty.
  bool may_be_deleted() const {
    return !is_rightmost() && !has(flag::kRoot | flag::kIncompleteSplit);
  }
  // For a half-dead leaf: the highest ancestor that is still to be unlinked with it, or kNoBlock if
  // there is none (BTreeTupleGetTopParent).
  BlockNumber top_parent() const { return downlink(kHighKey); }

  // These two are only for deleted pages. Before PostgreSQL 14, the deletion XID has 32 bits and
  // takes the place of the level.
  Xid short_deletion_xid() const { return {special_.level}; }
  bool is_reusable(const Context& context) const;

 private:
  PageView page_;
  Special special_;
};

// A page that a link leads to. Throws Damage unless it is on that level and not deleted.
Node linked_node(PageView page, BlockNumber block, std::uint32_t level);
// The same for a page that is still to be read.
Node read_node(PageSource& pages, BlockNumber block, std::uint32_t level, Page& into);

// Makes `page` a half-dead leaf without a top parent. Its high key is a copy of `pivot`, or a pivot
// without columns if `pivot` is empty.
void make_half_dead(Page& page, const Context& context, BlockNumber left, BlockNumber right,
                    Bytes pivot);
void set_top_parent(Page& half_dead, const Context& context, BlockNumber top_parent);
// Makes `page` a deleted page that records context.next_xid, in the format of the cluster's major.
void make_deleted(Page& page, const Context& context, std::uint32_t level, BlockNumber left,
                  BlockNumber right);

}  // namespace pgpvac::index::btree
