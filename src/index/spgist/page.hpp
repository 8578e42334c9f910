// SP-GiST's pages. Block 0 is the metapage, 1 the root, 2 the root of the tree of nulls.
// Links name a block and an offset, so tuples keep their offsets. Bits 0-1 of each are its state.
//
//   live on a leaf   0 state, size << 2   4 next offset in its chain   6 heap TID   16 value
//   live elsewhere   0 state, nodes << 3, prefix size << 16   8 prefix, then nodes as index tuples
//   not live         0 state, 16 << 2   4 zero   6 a redirect's target   12 a redirect's XID
//
// From PostgreSQL 14 on, the next offset's two high bits are flags. Before, they are zero.
#pragma once

#include <array>
#include <vector>

#include "index/index_tuple.hpp"

namespace pgpvac::index::spgist {

inline constexpr BlockNumber kMetaBlock{0};
inline constexpr BlockNumber kRootBlock{1};
inline constexpr BlockNumber kNullsRootBlock{2};
inline constexpr std::uint16_t kPageId = 0xFF82;
inline constexpr std::uint32_t kMagic = 0xBA0BABEE;

namespace flag {
inline constexpr std::uint16_t kMeta = 0x1;
inline constexpr std::uint16_t kDeleted = 0x2;  // only old versions set it
inline constexpr std::uint16_t kLeaf = 0x4;
inline constexpr std::uint16_t kNulls = 0x8;
}  // namespace flag

struct Special {
  std::uint16_t flags = 0;
  std::uint16_t redirects = 0;
  std::uint16_t placeholders = 0;
  std::uint16_t page_id = kPageId;

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 8);

enum class Role : std::uint8_t {
  unused,
  meta,
  inner,
  leaf,
  root_leaf,  // its tuples are all live and on no chain, and nothing links to them
};

// Damage unless it is an SP-GiST page that may lie in this block.
Role role_of(BlockNumber block, PageView page);

enum class TupleState : std::uint8_t {
  live,
  redirect,     // a scan may still come looking for what moved from here
  dead,         // an empty chain: its parent links to it
  placeholder,  // only keeps later offsets as they are
};

// The size of a tuple that is not live, and the least of one that is.
inline constexpr std::size_t kStubSize = 16;

class Tuple {
 public:
  Tuple(PageView page, OffsetNumber offset) : bytes_(page.item(offset, kStubSize)) {}

  Bytes bytes() const { return bytes_; }
  TupleState state() const { return static_cast<TupleState>(load<std::uint8_t>(at(0)) & 3); }
  bool is_live() const { return state() == TupleState::live; }

  // Of a live tuple on a leaf.
  OffsetNumber next() const { return load<OffsetNumber>(at(4)) & kNextMask; }
  Tid heap_tid() const { return load_tid(at(6)); }
  static void set_next(std::byte* tuple, OffsetNumber next) {
    const auto flags = load<OffsetNumber>(tuple + 4) & ~kNextMask;
    store(tuple + 4, static_cast<OffsetNumber>(flags | next));
  }

  // Of a live tuple elsewhere: appends where its nodes lead. Damage if they do not fit.
  void append_downlinks(std::vector<Tid>& downlinks) const;

  Xid redirect_xid() const { return load<Xid>(at(12)); }
  // Writes a dead tuple or a placeholder.
  static void make_stub(std::byte* tuple, TupleState state);

 private:
  static constexpr OffsetNumber kNextMask = 0x3FFF;

  const std::byte* at(std::size_t position) const { return bytes_.data() + position; }

  Bytes bytes_;
};

// The live tuples of a leaf page. Damage unless they form chains that neither meet nor circle.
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
