// Checks that a btree's levels, sibling links, downlinks and separating keys agree.
#pragma once

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {

// Walks the tree from the root, and reports every fault that it finds.
void verify_tree(const Context& context, PageSource& pages, const DamageSink& report);

// A cheaper test for the same faults, which can take the pages in any order. Both ends of a link
// know about it: a page names its right sibling and that sibling names it back, and a parent's
// pivot is its child's high key. One end adds a hash of the link to the sum, and the other end
// subtracts the same hash.
//
// So the sums of all pages of a sound tree add up to zero, unless a split or a deletion is
// incomplete.
std::uint64_t link_sum(BlockNumber block, const Node& node);
std::uint64_t link_sum_of_metapage(PageView page);

}  // namespace pgpvac::index::btree
