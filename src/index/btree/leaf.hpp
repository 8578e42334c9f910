// The entries of a btree leaf.
//
// A plain entry is a tuple with its heap TID in the header. A posting list has the method bit,
// and in the TID's place the position of its array of TIDs, and their number with bit 13 set.
#pragma once

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {

// Both take a leaf that is not deleted.
Sweep sweep_leaf(const Node& leaf, tidset::Reader& dead, Page& edited);
void list_leaf_entries(const Node& leaf, std::vector<Entry>& entries);

}  // namespace pgpvac::index::btree
