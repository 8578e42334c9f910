// The pages of an ivfflat index. The names beside the definitions are from pgvector's ivfflat.h.
//
// Block 0 is the metapage. A chain of list pages starts in block 1. Each of their items describes
// one list: its centre, and where its own chain of entry pages starts. An entry is a plain index
// tuple, whatever the type of its vector.
#pragma once

#include "index/context.hpp"

namespace pgpvac::index::ivfflat {

inline constexpr BlockNumber kMetaBlock{0};       // IVFFLAT_METAPAGE_BLKNO
inline constexpr BlockNumber kFirstListBlock{1};  // IVFFLAT_HEAD_BLKNO

// IvfflatPageOpaqueData
struct Special {
  static constexpr std::uint16_t kPageId = 0xFF84;  // IVFFLAT_PAGE_ID

  BlockNumber next = kNoBlock;  // nextblkno
  std::uint16_t unused = 0;
  std::uint16_t page_id = kPageId;
};

// IvfflatMetaPageData
struct Meta {
  static constexpr std::uint32_t kMagic = 0x14FF1A7;  // IVFFLAT_MAGIC_NUMBER
  static constexpr std::uint32_t kVersion = 1;        // IVFFLAT_VERSION

  std::uint32_t magic = kMagic;  // magicNumber
  std::uint32_t version = kVersion;
  std::uint16_t dimensions = 0;
  std::uint16_t lists = 0;
};

// The start of IvfflatListData. The centre follows.
struct List {
  BlockNumber start;   // startPage
  BlockNumber insert;  // insertPage: an insertion looks for room from here on
};

enum class Role : std::uint8_t { meta, lists, entries, unused };

// Throws Damage unless the page may lie in that block of an ivfflat index.
Role role_of(BlockNumber block, PageView page);

// Throws Damage unless block 0 is the metapage of an ivfflat index in version 1.
Meta read_meta(const Context& context, PageSource& pages);

// For a page whose role is `lists`.
List list_at(PageView page, OffsetNumber offset);
void store_list(Page& page, OffsetNumber offset, const List& list);

// For a page that is not unused.
BlockNumber next_block(PageView page);

}  // namespace pgpvac::index::ivfflat
