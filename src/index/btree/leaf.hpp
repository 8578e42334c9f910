// Sweeping and listing the entries of a btree leaf.
#pragma once

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {

// In both functions, the leaf must not be a deleted page.
Sweep sweep_leaf(const Node& leaf, tidset::Reader& dead, Page& edited);
void list_leaf_entries(const Node& leaf, std::vector<Entry>& entries);

}  // namespace pgpvac::index::btree
