// SP-GiST's pages and tuples. The server's names beside the definitions are from spgist_private.h.
//
// The index holds two trees, one for NULLs and one for all other values, each with its root in a
// fixed block. A link names a block and an offset, so a tuple must keep its offset. The lowest two
// bits of every tuple are its TupleState, and there are three layouts:
//
//   SpGistLeafTupleData    0 state, size   4 next offset in its chain   6 heap TID   16 value
//   SpGistInnerTupleData   0 state, number of nodes, prefix size   8 prefix, then the nodes
//   SpGistDeadTupleData    0 state, size   4 zero   6 a redirect's target   12 a redirect's XID
//
// The last is for every tuple that is not live. A node is an index tuple whose TID is a downlink.
#pragma once

#include <array>
#include <vector>

#include "index/index_tuple.hpp"

namespace pgpvac::index::spgist {

inline constexpr BlockNumber kMetaBlock{0};          // SPGIST_METAPAGE_BLKNO
inline constexpr BlockNumber kRootBlock{1};          // SPGIST_ROOT_BLKNO
inline constexpr BlockNumber kNullsRootBlock{2};     // SPGIST_NULL_BLKNO
inline constexpr std::uint16_t kPageId = 0xFF82;     // SPGIST_PAGE_ID
inline constexpr std::uint32_t kMagic = 0xBA0BABEE;  // SPGIST_MAGIC_NUMBER

namespace flag {
inline constexpr std::uint16_t kMeta = 0x1;     // SPGIST_META
inline constexpr std::uint16_t kDeleted = 0x2;  // SPGIST_DELETED; only old versions set it
inline constexpr std::uint16_t kLeaf = 0x4;     // SPGIST_LEAF
inline constexpr std::uint16_t kNulls = 0x8;    // SPGIST_NULLS
}  // namespace flag

// SpGistPageOpaqueData.
struct Special {
  std::uint16_t flags = 0;
  std::uint16_t redirects = 0;      // nRedirection
  std::uint16_t placeholders = 0;   // nPlaceholder
  std::uint16_t page_id = kPageId;  // spgist_page_id

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 8);

enum class Role : std::uint8_t {
  unused,
  meta,
  inner,
  leaf,
  root_leaf,  // a root that is still a leaf: its tuples are all live, and form no chains
};

// Throws Damage unless it is an SP-GiST page whose flags are right for this block.
Role role_of(BlockNumber block, PageView page);

enum class TupleState : std::uint8_t {
  live,         // SPGIST_LIVE
  redirect,     // SPGIST_REDIRECT: sends a scan on to a tuple that has moved from here
  dead,         // SPGIST_DEAD: stands for an empty chain, because a downlink still leads here
  placeholder,  // SPGIST_PLACEHOLDER: only keeps the offsets of later tuples as they are
};

// The size of every tuple that is not live. No live tuple is smaller.
inline constexpr std::size_t kDeadTupleSize = 16;  // SGDTSIZE

class Tuple {
 public:
  static constexpr std::size_t kTidAt = 6;  // heapPtr, or a dead tuple's pointer

  Tuple(PageView page, OffsetNumber offset) : bytes_(page.item(offset, kDeadTupleSize)) {}

  Bytes bytes() const { return bytes_; }
  TupleState state() const {
    return static_cast<TupleState>(load<std::uint8_t>(bytes_.data()) & kStateMask);
  }
  bool is_live() const { return state() == TupleState::live; }

  // These three are for a live tuple on a leaf. A next offset of zero ends the chain.
  OffsetNumber next() const { return load<OffsetNumber>(at(kNextAt)) & kNextMask; }
  Tid heap_tid() const { return load_tid(at(kTidAt)); }
  static void set_next(std::byte* tuple, OffsetNumber next) {
    const auto flags = load<OffsetNumber>(tuple + kNextAt) & ~kNextMask;
    store(tuple + kNextAt, static_cast<OffsetNumber>(flags | next));
  }

  // For a live inner tuple: appends the downlinks of its nodes. Throws Damage if the nodes do not
  // fit into the tuple.
  void append_downlinks(std::vector<Tid>& downlinks) const;

  Xid redirect_xid() const { return load<Xid>(at(kXidAt)); }
  // Writes kDeadTupleSize bytes that form a dead tuple or a placeholder, as `state` says.
  static void form_dead_tuple(std::byte* tuple, TupleState state);

 private:
  // The bit fields of the first four bytes.
  static constexpr unsigned kStateMask = 0x3;              // tupstate
  static constexpr unsigned kSizeShift = 2;                // size, of a leaf or dead tuple
  static constexpr unsigned kNodeCountShift = 3;           // nNodes, of an inner tuple
  static constexpr std::uint32_t kNodeCountMask = 0x1FFF;  // SGITMAXNNODES
  static constexpr unsigned kPrefixSizeShift = 16;         // prefixSize, of an inner tuple

  static constexpr std::size_t kNextAt = 4;  // t_info
  static constexpr std::size_t kXidAt = 12;  // a dead tuple's xid
  // From PostgreSQL 14 on, the two high bits of t_info are flags. Before that, they are zero.
  static constexpr OffsetNumber kNextMask = 0x3FFF;  // SGLT_GET_NEXTOFFSET

  const std::byte* at(std::size_t position) const { return bytes_.data() + position; }

  Bytes bytes_;
};

// A tuple of a root that is a leaf. Throws Damage if it is chained, or not live.
Tuple root_leaf_tuple(PageView page, OffsetNumber offset);
// For a page that is no root leaf. Throws Damage if it is a root whose inner tuple is not live.
void expect_live_root(BlockNumber block, PageView page);

// The chains that the live tuples of a leaf page form. The constructor throws Damage if a chain
// leads to a tuple that is not live, joins another chain, or runs in a circle.
class Chains {
 public:
  explicit Chains(PageView page);

  std::uint32_t live_count() const { return live_count_; }
  bool is_head(OffsetNumber offset) const { return is_head_[offset]; }
  OffsetNumber next(OffsetNumber offset) const { return next_[offset]; }

 private:
  std::array<OffsetNumber, kMaxIndexItems + 1> next_{};
  std::array<bool, kMaxIndexItems + 1> is_head_{};
  std::uint32_t live_count_ = 0;
};

}  // namespace pgpvac::index::spgist
