// The little that this code knows of BRIN's pages. The server's names beside the definitions are
// from brin_page.h.
//
// After the metapage come the pages of the range map, which the server calls the revmap. For each
// range of heap blocks, the map has the TID of its summary, or zeros. The summaries come last.
#pragma once

#include "index/context.hpp"

namespace pgpvac::index::brin {

inline constexpr BlockNumber kMetaBlock{0};  // BRIN_METAPAGE_BLKNO

enum class PageType : std::uint16_t {
  meta = 0xF091,       // BRIN_PAGETYPE_META
  range_map = 0xF092,  // BRIN_PAGETYPE_REVMAP
};

// BrinSpecialSpace.
struct Special {
  std::uint32_t unused = 0;
  std::uint16_t flags = 0;  // BrinPageFlags()
  PageType type{};          // BrinPageType()
};
static_assert(sizeof(Special) == 8);

// BrinMetaPageData.
struct Meta {
  static constexpr std::uint32_t kMagic = 0xA8109CFA;  // BRIN_META_MAGIC
  static constexpr std::uint32_t kVersion = 1;         // BRIN_CURRENT_VERSION

  std::uint32_t magic = kMagic;       // brinMagic
  std::uint32_t version = kVersion;   // brinVersion
  std::uint32_t pages_per_range = 0;  // pagesPerRange
  BlockNumber last_map_block;         // lastRevmapPage
};
static_assert(sizeof(Meta) == 16);

// Throws Damage unless block 0 is the metapage of a BRIN index in version 1.
Meta read_meta(PageSource& pages);

}  // namespace pgpvac::index::brin
