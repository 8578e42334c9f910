// Takes empty leaves out of posting trees.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// Unlinks the children of one inner page whose state is `removable`, and returns how many. The
// first and the last child stay, so the parent's bounds do not change. So does a child whose
// sibling link disagrees with the downlinks. `states` must have an element for every child.
std::uint32_t unlink_empty_children(const Context& context, PageStore& pages, BlockNumber parent,
                                    std::span<PageState> states);

}  // namespace pgpvac::index::gin
