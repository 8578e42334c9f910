// GIN's pages. The server's names beside the definitions are from ginblock.h. Every page ends with
// a Special, and holds after its header:
//
//   metapage       Meta
//   entry tree     index tuples; on an inner page, the block in a tuple's TID is the downlink
//   posting tree   the page's right bound, then a leaf's TIDs or an inner page's PostingItems
//   pending list   row after row, one index tuple with the heap TID for each key of the row
//
// Old versions did not advance pd_lower on the metapage and in posting trees. So the data of such a
// page may lie between pd_lower and pd_upper, where other pages have their hole.
#pragma once

#include "index/access_method.hpp"
#include "index/index_tuple.hpp"

namespace pgpvac::index::gin {

inline constexpr BlockNumber kMetaBlock{0};  // GIN_METAPAGE_BLKNO
inline constexpr BlockNumber kRootBlock{1};  // GIN_ROOT_BLKNO, of the entry tree

namespace flag {
inline constexpr std::uint16_t kData = 0x01;     // GIN_DATA: part of a posting tree
inline constexpr std::uint16_t kLeaf = 0x02;     // GIN_LEAF
inline constexpr std::uint16_t kDeleted = 0x04;  // GIN_DELETED
inline constexpr std::uint16_t kMeta = 0x08;     // GIN_META
inline constexpr std::uint16_t kList = 0x10;     // GIN_LIST: part of the pending list
// The last row on this pending page ends here, and does not continue on the next.
inline constexpr std::uint16_t kListFullRow = 0x20;      // GIN_LIST_FULLROW
inline constexpr std::uint16_t kIncompleteSplit = 0x40;  // GIN_INCOMPLETE_SPLIT
inline constexpr std::uint16_t kCompressed = 0x80;       // GIN_COMPRESSED
}  // namespace flag

// GinPageOpaqueData.
struct Special {
  BlockNumber right = kNoBlock;  // rightlink
  // The number of PostingItems on an inner page of a posting tree, of TIDs on an uncompressed leaf
  // of one, or of rows that end on a pending page.
  std::uint16_t count = 0;  // maxoff
  std::uint16_t flags = 0;

  bool has(std::uint16_t flag) const { return (flags & flag) != 0; }
};
static_assert(sizeof(Special) == 8);
inline constexpr std::size_t kSpecialStart = kPageSize - sizeof(Special);

// GinMetaPageData.
struct Meta {
  BlockNumber pending_head = kNoBlock;  // head
  BlockNumber pending_tail = kNoBlock;  // tail
  std::uint32_t tail_free_bytes = 0;    // tailFreeSize
  std::uint32_t pending_pages = 0;      // nPendingPages
  std::uint64_t pending_rows = 0;       // nPendingHeapTuples
  std::uint32_t total_pages = 0;        // nTotalPages
  std::uint32_t entry_pages = 0;        // nEntryPages
  std::uint32_t posting_pages = 0;      // nDataPages
  std::uint32_t padding = 0;
  std::uint64_t entries = 0;  // nEntries
  std::uint32_t version = 0;  // ginVersion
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

struct TreeKind {
  Role inner;
  Role leaf;
};
inline constexpr TreeKind kEntryTree{Role::entry_inner, Role::entry_leaf};
inline constexpr TreeKind kPostingTree{Role::posting_inner, Role::posting_leaf};

// Whether that block may hold such a page.
bool is_valid_in(BlockNumber block, Role role);
// Throws Damage unless it is a GIN page whose flags are right for this block.
Role role_of(BlockNumber block, PageView page);
// Reads a page and returns its role. Any Damage that it throws names the block.
Role read_page(PageSource& pages, BlockNumber block, Page& into);
// Whether a page that is unused or deleted can be reused already (GinPageIsRecyclable).
PageState state_of_free_page(const Context& context, PageView page);

// Reads the metapage into `page`. Throws Damage unless it is a GIN metapage of a known version.
Meta read_meta(PageSource& pages, Page& page);
void store_meta(Page& page, const Meta& meta);

// Where the data of a posting tree's page begins, after the right bound (GinDataPageGetData).
inline constexpr std::size_t kPostingDataStart = kPageHeaderSize + align_up(kTidSize, kMaxAlign);
// A PostingItem is a downlink: the child's block number, and then its right bound, which is a TID.
inline constexpr std::size_t kPostingItemSize = sizeof(BlockNumber) + kTidSize;

// The TIDs or PostingItems of a posting tree's page. Throws Damage if the page claims more than it
// has room for.
Bytes posting_data(PageView page);
// Shortens that data to `size` bytes, and zeroes the space after it.
void cut_posting_data(Page& page, std::size_t size);

// Appends the children of an inner page of either kind of tree, from left to right.
void append_children(PageView page, std::vector<BlockNumber>& children);

}  // namespace pgpvac::index::gin
