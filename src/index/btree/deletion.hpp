// Finds the empty leaves and subtrees of a btree, and has them unlinked.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::btree {

// Returns how many pages it unlinked. Whatever is damaged or unexpected stays as it is.
std::uint32_t delete_empty_pages(const Context& context, PageStore& pages,
                                 std::span<PageState> states);

}  // namespace pgpvac::index::btree
