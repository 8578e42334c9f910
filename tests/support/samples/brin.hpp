// A small BRIN index.
#pragma once

#include "index/brin/page.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::brin {

// The metapage, two pages of the range map, and a page with one summary.
inline MemoryStore summarised(std::uint32_t pages_per_range) {
  constexpr PageType kRegular{0xF093};  // BRIN_PAGETYPE_REGULAR, brin_page.h
  MemoryStore store;
  const Page map = page_of(Special{.type = PageType::range_map});
  store.pages = {page_of(Special{.type = PageType::meta}), map, map,
                 page_of(Special{.type = kRegular}, {pack(std::uint64_t{0}, std::uint64_t{7})})};
  pgpvac::store(store.pages[0].data() + kPageHeaderSize,
                Meta{.pages_per_range = pages_per_range, .last_map_block = {2}});
  store_tid(store.pages[1].data() + kPageHeaderSize, {{3}, 1});
  return store;
}

}  // namespace pgpvac::index::brin
