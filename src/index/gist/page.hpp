// GiST's pages. There is no metapage; the root is block 0. A page holds index tuples, whose TID
// names a heap tuple on a leaf, and a child elsewhere. A deleted page holds the 64-bit XID of its
// deletion at byte 24, unless a version before 13 deleted it.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::gist {

inline constexpr BlockNumber kRootBlock{0};
inline constexpr std::uint16_t kPageId = 0xFF81;

namespace flag {
inline constexpr std::uint16_t kLeaf = 0x01;
inline constexpr std::uint16_t kDeleted = 0x02;
inline constexpr std::uint16_t kTuplesDeleted = 0x04;
inline constexpr std::uint16_t kFollowRight = 0x08;  // the right sibling has no downlink yet
inline constexpr std::uint16_t kHasGarbage = 0x10;
}  // namespace flag

struct Special {
  std::uint64_t split_sequence = 0;  // the NSN, which only a split changes
  BlockNumber right = kNoBlock;
  std::uint16_t flags = 0;
  std::uint16_t page_id = kPageId;

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 16);

enum class Role : std::uint8_t { unused, deleted, inner, leaf };

// Damage unless it is a GiST page that may lie in this block.
Role role_of(BlockNumber block, PageView page);

void add_flag(Page& page, std::uint16_t flag);

// An empty leaf, unless it is the root, or in an unfinished split the only way to its sibling.
bool may_be_deleted(BlockNumber block, PageView page);
void mark_deleted(Page& page, FullXid xid);
// Zero for a page that is unused, or was deleted without an XID.
FullXid deletion_xid(PageView page);

}  // namespace pgpvac::index::gist
