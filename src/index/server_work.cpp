#include "index/server_work.hpp"

#include "index/brin/page.hpp"
#include "index/gin/page.hpp"

namespace pgpvac::index {

bool lacks_summaries(PageSource& brin_pages, BlockNumber heap_end) {
  // REVMAP_PAGE_MAXITEMS, brin_page.h
  constexpr std::size_t kRangesPerPage =
      (kPageSize - kPageHeaderSize - sizeof(brin::Special)) / kTidSize;
  const brin::Meta meta = brin::read_meta(brin_pages);
  std::size_t ranges = heap_end.value / meta.pages_per_range;
  Page page;
  for (BlockNumber block{1}; ranges > 0; ++block) {
    if (block > meta.last_map_block) return true;
    brin_pages.read(block, page);
    for (std::size_t i = 0; i < kRangesPerPage && ranges > 0; ++i, --ranges) {
      // A TID ends with its offset number, which is zero in an invalid one.
      const std::byte* tid = page.data() + kPageHeaderSize + i * kTidSize;
      if (load<std::uint16_t>(tid + sizeof(BlockNumber)) == 0) return true;
    }
  }
  return false;
}

bool has_pending_rows(PageSource& gin_pages) {
  Page page;
  return gin::read_meta(gin_pages, page).pending_head != kNoBlock;
}

}  // namespace pgpvac::index
