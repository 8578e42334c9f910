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

}  // namespace pgpvac::index::btree
