// RUM's pages. The server's names beside the definitions are from rum.h. The trees and the roles of
// pages are GIN's. Every page ends with a Special, and holds after its header:
//
//   metapage       Meta
//   entry tree     index tuples; on an inner page, the block in a tuple's TID is the downlink
//   posting tree   the page's right Bound, then an inner page's Downlinks or a leaf's items
#pragma once

#include "index/gin/tree_format.hpp"

namespace pgpvac::index::rum {

using gin::kMetaBlock;  // RUM_METAPAGE_BLKNO
using gin::kRootBlock;  // RUM_ROOT_BLKNO
using gin::Role;        // no page is `pending`

namespace flag {
inline constexpr std::uint16_t kData = 0x01;     // RUM_DATA: part of a posting tree
inline constexpr std::uint16_t kLeaf = 0x02;     // RUM_LEAF
inline constexpr std::uint16_t kDeleted = 0x04;  // RUM_DELETED
inline constexpr std::uint16_t kMeta = 0x08;     // RUM_META
}  // namespace flag

// RumPageOpaqueData.
struct Special {
  BlockNumber left = kNoBlock;   // leftlink
  BlockNumber right = kNoBlock;  // rightlink
  std::uint16_t count = 0;       // maxoff: the items or Downlinks on a page of a posting tree
  std::uint16_t free_bytes = 0;  // freespace, on a leaf of a posting tree
  std::uint16_t flags = 0;
  std::uint16_t padding = 0;
};
static_assert(sizeof(Special) == 16);
inline constexpr std::size_t kSpecialStart = kPageSize - sizeof(Special);

template <typename Change>
void change_special(Page& page, Change change) {
  auto special = load_special<Special>(page.view());
  change(special);
  store_special(page, special);
}

// RumMetaPageData. RUM once had a pending list, whose fields are still there.
struct Meta {
  static constexpr std::uint32_t kVersion = 0xC0DE0002;  // RUM_CURRENT_VERSION

  std::uint32_t version = kVersion;              // rumVersion
  BlockNumber pending_head = kNoBlock;           // head
  BlockNumber pending_tail = kNoBlock;           // tail
  std::array<std::uint32_t, 5> pending_sizes{};  // tailFreeSize to nPendingHeapTuples
  std::uint32_t total_pages = 0;                 // nTotalPages
  std::uint32_t entry_pages = 0;                 // nEntryPages
  std::uint32_t posting_pages = 0;               // nDataPages
  std::uint32_t padding = 0;
  std::uint64_t entries = 0;  // nEntries

  friend bool operator==(const Meta&, const Meta&) = default;
};
static_assert(sizeof(Meta) == 56);

// RumItem, as the greatest item that a page of a posting tree may hold. The default is what the
// rightmost page of a level has (RumItemSetMin).
struct Bound {
  std::array<std::byte, kTidSize> tid{};  // iptr
  std::uint8_t lacks_info = 1;            // addInfoIsNull
  std::uint8_t padding = 0;
  std::uint64_t info = 0;  // addInfo, as a Datum. It counts only under order_by_attach
};

// PostingItem.
struct Downlink {
  std::array<std::byte, kMaxAlign> child{};  // child_blkno, in the form that it has in a TID
  Bound bound;                               // item
};
static_assert(sizeof(Downlink) == 24);

inline constexpr std::size_t kRightBoundAt = kPageHeaderSize;  // RumDataPageGetRightBound
inline constexpr std::size_t kPostingDataStart =
    kRightBoundAt + sizeof(Bound);  // RumDataPageGetData

// Calls `step`, and names the block in any Damage that it throws.
template <typename Step>
auto located_in(BlockNumber block, Step step) {
  try {
    return step();
  } catch (const Damage& damage) {
    throw damage.in_block(block.value);
  }
}

// Throws Damage unless it is a RUM page whose flags are right for this block.
Role role_of(BlockNumber block, PageView page);
// Reads a page and returns its role. Any Damage that it throws names the block.
Role read_page(PageSource& pages, BlockNumber block, Page& into);
// Makes an empty page without siblings.
void start_page(Page& page, std::uint16_t flags);

// Reads the metapage into `page`. Throws Damage unless it is a RUM metapage of the known version.
Meta read_meta(PageSource& pages, Page& page);
void store_meta(Page& page, const Meta& meta);

// Appends the children of an inner page of either kind of tree, from left to right.
void append_children(PageView page, std::vector<BlockNumber>& children);

// For the walks that RUM shares with GIN.
const gin::TreeFormat& tree_format();

}  // namespace pgpvac::index::rum
