// GIN's pages. Each ends with a Special.
//
//   metapage (block 0)    24 Meta
//   entry tree (root 1)   index tuples; an inner page's hold the child in their TID's block
//   posting tree          24 right bound   32 a leaf's TIDs, or an inner page's 10-byte downlinks
//   pending list          index tuples with a heap TID, one per key, row after row
//
// Old versions left `lower` at 24 on the metapage and in posting trees, so their data may lie in
// the hole.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::gin {

inline constexpr BlockNumber kMetaBlock{0};
inline constexpr BlockNumber kRootBlock{1};

namespace flag {
inline constexpr std::uint16_t kData = 0x01;
inline constexpr std::uint16_t kLeaf = 0x02;
inline constexpr std::uint16_t kDeleted = 0x04;
inline constexpr std::uint16_t kMeta = 0x08;
inline constexpr std::uint16_t kList = 0x10;
inline constexpr std::uint16_t kFullRow = 0x20;  // no row goes on to the next pending page
inline constexpr std::uint16_t kIncompleteSplit = 0x40;
inline constexpr std::uint16_t kCompressed = 0x80;
}  // namespace flag

struct Special {
  BlockNumber right = kNoBlock;
  std::uint16_t count = 0;  // downlinks, uncompressed TIDs, or pending rows that end here
  std::uint16_t flags = 0;

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 8);

struct Meta {
  BlockNumber pending_head = kNoBlock;
  BlockNumber pending_tail = kNoBlock;
  std::uint32_t tail_free_bytes = 0;
  std::uint32_t pending_pages = 0;
  std::uint64_t pending_rows = 0;
  std::uint32_t total_pages = 0;
  std::uint32_t entry_pages = 0;
  std::uint32_t posting_pages = 0;
  std::uint32_t padding = 0;
  std::uint64_t entries = 0;
  std::uint32_t version = 0;
  std::uint32_t end_padding = 0;

  friend bool operator==(const Meta&, const Meta&) = default;
};
static_assert(sizeof(Meta) == 56);

enum class Role : std::uint8_t {
  unused,
  deleted,
  meta,
  pending,
  entry_inner,
  entry_leaf,
  posting_inner,
  posting_leaf,
};

// Damage unless it is a GIN page that may lie in this block.
Role role_of(BlockNumber block, PageView page);
// Reads a page, and returns its role. Its Damage names the block.
Role read_page(PageSource& pages, BlockNumber block, Page& into);
// Of a page that is unused or deleted.
PageState state_of_free_page(const Context& context, PageView page);

// Reads the metapage into `page`. Damage unless it is one, of a known version.
Meta read_meta(PageSource& pages, Page& page);
void store_meta(Page& page, const Meta& meta);

inline constexpr std::size_t kPostingDataStart = 32;
inline constexpr std::size_t kDownlinkSize = 10;  // the child's block, then its right bound

// The part of a posting tree's page that is in use. Damage if it would not fit.
Bytes posting_data(PageView page);
// Ends the data after that many bytes, and zeroes the rest.
void cut_posting_data(Page& page, std::size_t size);

// Appends the children of an inner page of either kind of tree, from left to right.
void append_children(PageView page, std::vector<BlockNumber>& children);

}  // namespace pgpvac::index::gin
