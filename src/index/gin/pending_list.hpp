// The rows that fast updates have not merged into the trees yet. Merging needs the operator
// class, so dead rows are cut out of the list where they are. docs/gin.md argues the order.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// Its blocks, from head to tail. Damage unless every row is complete, and the metapage agrees on
// the tail and the counts.
std::vector<BlockNumber> read_pending_list(const Context& context, PageSource& pages,
                                           const Meta& meta);

Totals sweep_pending_list(const Context& context, PageStore& pages, tidset::Reader& dead);

// Frees those of the pending pages in `candidates` that are not on the list. An insertion that
// fails between writing its pages and linking them leaves such pages. Returns how many.
std::uint32_t free_stray_pending_pages(const Context& context, PageStore& pages,
                                       std::span<const BlockNumber> candidates,
                                       std::span<PageState> states);

}  // namespace pgpvac::index::gin
