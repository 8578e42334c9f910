// The pages of an HNSW index. The names beside the definitions are from pgvector's hnsw.h.
//
// Block 0 is the metapage. The other pages form one chain, and hold two tuples for each element of
// the graph. The element tuple has a vector and the TIDs of up to ten rows with that vector. The
// neighbor tuple has the element's links, as the TIDs of other element tuples. So a tuple's place
// in the index must not change.
//
// The layout is the same from pgvector 0.5.0 on, for all vector types.
#pragma once

#include "index/context.hpp"

namespace pgpvac::index::hnsw {

inline constexpr BlockNumber kMetaBlock{0};       // HNSW_METAPAGE_BLKNO
inline constexpr BlockNumber kFirstDataBlock{1};  // HNSW_HEAD_BLKNO

// ItemPointerSetInvalid(), itemptr.h. Readers go by the offset alone.
inline constexpr Tid kNoTid{kNoBlock, 0};

// HnswPageOpaqueData
struct Special {
  static constexpr std::uint16_t kPageId = 0xFF90;  // HNSW_PAGE_ID

  BlockNumber next = kNoBlock;  // nextblkno
  std::uint16_t unused = 0;
  std::uint16_t page_id = kPageId;
};

// HnswMetaPageData
struct Meta {
  static constexpr std::uint32_t kMagic = 0xA953A953;  // HNSW_MAGIC_NUMBER
  static constexpr std::uint32_t kVersion = 1;         // HNSW_VERSION

  std::uint32_t magic = kMagic;  // magicNumber
  std::uint32_t version = kVersion;
  std::uint32_t dimensions = 0;
  std::uint16_t m = 0;  // an element's links in each layer; the lowest layer has twice as many
  std::uint16_t ef_construction = 0;   // efConstruction: how many candidates they are chosen from
  BlockNumber entry_block = kNoBlock;  // entryBlkno: the element where every search starts
  OffsetNumber entry_offset = 0;       // entryOffno
  std::int16_t entry_level = -1;       // entryLevel
  BlockNumber insert_block = kFirstDataBlock;  // insertPage: insertions look for room from here on

  // An element is in the layers from zero up to its level.
  std::size_t links_at_level(std::size_t level) const { return (level + 2) * m; }
};
static_assert(sizeof(Meta) == 28);

// Throws Damage unless block 0 is the metapage of an HNSW index in version 1.
Meta read_meta(PageSource& pages);
void make_metapage(const Meta& meta, Page& into);

// How many tuples the page has. Throws Damage unless it may lie in that block of an HNSW index.
OffsetNumber count_tuples(BlockNumber block, PageView page);

enum class TupleType : std::uint8_t {
  element = 1,   // HNSW_ELEMENT_TUPLE_TYPE
  neighbor = 2,  // HNSW_NEIGHBOR_TUPLE_TYPE
};

// HnswElementTupleData
class ElementTuple {
 public:
  static constexpr std::size_t kMostRows = 10;     // HNSW_HEAPTIDS
  static constexpr std::size_t kLevelAt = 1;       // level
  static constexpr std::size_t kDeletedAt = 2;     // deleted
  static constexpr std::size_t kVersionAt = 3;     // version, from pgvector 0.8.0
  static constexpr std::size_t kRowsAt = 4;        // heaptids
  static constexpr std::size_t kNeighborsAt = 64;  // neighbortid
  static constexpr std::size_t kValueAt = 72;      // data

  // Throws Damage unless the item is a sound element tuple.
  ElementTuple(PageView page, OffsetNumber offset);

  // Replaces the heap TIDs of the tuple that starts there.
  static void set_rows(std::byte* tuple, std::span<const Tid> rows);

  Bytes bytes() const { return bytes_; }
  std::uint8_t level() const { return load<std::uint8_t>(bytes_.data() + kLevelAt); }
  std::uint8_t version() const { return load<std::uint8_t>(bytes_.data() + kVersionAt); }
  // pgvector's vacuum has cleared it, and an insertion may take its two places.
  bool is_deleted() const { return load<std::uint8_t>(bytes_.data() + kDeletedAt) != 0; }
  std::span<const Tid> rows() const { return std::span(rows_).first(row_count_); }
  Tid neighbor_tuple() const { return load_tid(bytes_.data() + kNeighborsAt); }
  // Without its varlena header. It is empty if the element is deleted.
  Bytes value() const { return value_; }

 private:
  Bytes bytes_;
  Bytes value_;
  std::array<Tid, kMostRows> rows_;
  std::size_t row_count_ = 0;
};

// HnswNeighborTupleData. The top layer's links come first. In each layer the unused ones come last.
class NeighborTuple {
 public:
  static constexpr std::size_t kVersionAt = 1;  // version, which must be its element's
  static constexpr std::size_t kCountAt = 2;    // count
  static constexpr std::size_t kLinksAt = 4;    // indextids

  // Throws Damage unless the item is a sound neighbor tuple.
  NeighborTuple(PageView page, OffsetNumber offset);

  static std::size_t size_for(std::size_t links) {
    return align_up(kLinksAt + links * kTidSize, kMaxAlign);
  }
  static void set_link(std::byte* tuple, std::size_t index, Tid link) {
    store_tid(tuple + kLinksAt + index * kTidSize, link);
  }

  std::uint8_t version() const { return load<std::uint8_t>(bytes_.data() + kVersionAt); }
  std::size_t count() const { return load<std::uint16_t>(bytes_.data() + kCountAt); }
  Tid link(std::size_t index) const {
    return load_tid(bytes_.data() + kLinksAt + index * kTidSize);
  }

 private:
  Bytes bytes_;
};

// The page's element tuple at that offset, or nothing for a neighbor tuple. Throws Damage unless
// the item is a sound tuple of either type.
std::optional<ElementTuple> element_at(PageView page, OffsetNumber offset);

// Calls `visit(offset, element)` for each element tuple of any page of the index.
template <typename Visit>
void for_each_element(BlockNumber block, PageView page, Visit visit) {
  const OffsetNumber last = count_tuples(block, page);
  for (OffsetNumber offset = 1; offset <= last; ++offset) {
    if (const std::optional<ElementTuple> element = element_at(page, offset))
      visit(offset, *element);
  }
}

// Spares reading a page again when the next tuple is on it too. It does not see later edits.
class LastPage {
 public:
  explicit LastPage(PageSource& pages) : pages_(pages) {}

  // Valid until the next call.
  PageView read(BlockNumber block);

 private:
  PageSource& pages_;
  std::optional<BlockNumber> block_;
  Page page_;
};

}  // namespace pgpvac::index::hnsw
