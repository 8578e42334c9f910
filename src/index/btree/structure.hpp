// Checks that a btree's levels, sibling links, downlinks and separating keys agree.
#pragma once

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {

void verify_tree(const Context& context, PageSource& pages, const DamageSink& report);

// The same question, asked of pages in any order. Each link is written down at both of its ends:
// one page adds a hash of it, and the other takes that hash off. So the sums of all pages of a
// sound tree add up to zero, unless a split or a deletion is unfinished.
std::uint64_t link_sum(BlockNumber block, const Node& node);
std::uint64_t link_sum_of_metapage(PageView page);

}  // namespace pgpvac::index::btree
