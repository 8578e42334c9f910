// The pending list holds the rows that were inserted with `fastupdate`, and are not in the trees
// yet. The server's VACUUM merges them into the trees, but that needs the operator class. So this
// code removes the dead rows from the list in place. docs/gin.md explains why its order of edits is
// safe.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// Checks that the page continues `open_row`, the row that the previous page left unfinished, if
// any. Returns the row that this page leaves unfinished in turn.
std::optional<Tid> verify_pending_rows(BlockNumber block, PageView page,
                                       std::optional<Tid> open_row);

// The blocks of the list, from head to tail. Throws Damage unless every row is complete, and the
// metapage has the right tail and the right counts of pages and rows.
std::vector<BlockNumber> read_pending_list(const Context& context, PageSource& pages,
                                           const Meta& meta);

// Removes the dead rows, and frees the pages that become empty. The whole list is verified first.
Totals sweep_pending_list(const Context& context, PageStore& pages, tidset::Reader& dead);

// Frees those of the pending pages in `candidates` that are not on the list. An insertion that
// fails between writing its pages and linking them leaves such pages. Returns how many.
std::uint32_t free_orphaned_pending_pages(const Context& context, PageStore& pages,
                                          std::span<const BlockNumber> candidates,
                                          std::span<PageState> states);

}  // namespace pgpvac::index::gin
