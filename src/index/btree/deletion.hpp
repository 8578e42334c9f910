// Decides which empty leaves and subtrees of a btree can be deleted; the Unlinker then edits the
// pages. The server finds a page's parent by searching for its key. This code cannot compare keys,
// so it walks down from the root instead.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

// Returns how many pages it unlinked. A page that is damaged, or whose links are not as expected,
// is left as it is.
std::uint32_t delete_empty_pages(const Context& context, PageStore& pages,
                                 std::span<PageState> states);

// The same for the leaves below the pages of level 1 in `parents`, except the first and the last
// child of each. Those two shield the rest, so that the work on one parent touches no page of
// another's.
std::uint32_t delete_inner_leaves(const Context& context, PageStore& pages,
                                  std::span<PageState> states, BlockRange parents);

}  // namespace pgpvac::index::btree
