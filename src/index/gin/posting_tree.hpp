// Takes empty leaves out of posting trees.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// Unlinks the removable children of one inner page, except its first and last, and except where
// sibling links and downlinks disagree. Every child must have a state. Returns how many.
std::uint32_t unlink_empty_children(const Context& context, PageStore& pages, BlockNumber parent,
                                    std::span<PageState> states);

}  // namespace pgpvac::index::gin
