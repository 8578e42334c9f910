// GiST's pages. The server's names beside the definitions are from gist.h, unless another header is
// given.
//
// There is no metapage, and the root is always block 0. A page holds index tuples. On a leaf, a
// tuple's TID points to a row; on an inner page, its block number is the downlink to a child. A
// deleted page holds the 64-bit XID of its deletion instead, unless PostgreSQL 12 or older deleted
// it.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::gist {

inline constexpr BlockNumber kRootBlock{0};       // GIST_ROOT_BLKNO, gist_private.h
inline constexpr std::uint16_t kPageId = 0xFF81;  // GIST_PAGE_ID

namespace flag {
inline constexpr std::uint16_t kLeaf = 0x01;           // F_LEAF
inline constexpr std::uint16_t kDeleted = 0x02;        // F_DELETED
inline constexpr std::uint16_t kTuplesDeleted = 0x04;  // F_TUPLES_DELETED
// The page has split, and its new right sibling has no downlink yet.
inline constexpr std::uint16_t kFollowRight = 0x08;  // F_FOLLOW_RIGHT
inline constexpr std::uint16_t kHasGarbage = 0x10;   // F_HAS_GARBAGE
}  // namespace flag

// GISTPageOpaqueData.
struct Special {
  std::uint64_t nsn = 0;         // the node sequence number, which only a split changes
  BlockNumber right = kNoBlock;  // rightlink
  std::uint16_t flags = 0;
  std::uint16_t page_id = kPageId;  // gist_page_id

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 16);

enum class Role : std::uint8_t { unused, deleted, inner, leaf };

// Throws Damage unless it is a GiST page, or if it is a root that is new or deleted.
Role role_of(BlockNumber block, PageView page);

void add_flag(Page& page, std::uint16_t flag);

// Whether the page is an empty leaf that the tree can do without. The root must stay. So must a
// leaf with kFollowRight, because its right link is the only way to its sibling.
bool may_be_deleted(BlockNumber block, PageView page);
void mark_deleted(Page& page, FullXid xid);
// The XID that mark_deleted() stored. It is zero for a page that is unused, or was deleted without
// one.
FullXid deletion_xid(PageView page);

}  // namespace pgpvac::index::gist
