// The entries of a btree leaf.
//
// A plain entry is an index tuple with its heap TID in the header. Deduplication merges entries
// with equal keys into a posting list tuple, which has kAmReservedBit set (INDEX_ALT_TID_MASK) and
// an array of heap TIDs after the key. Its header's TID describes that array: the block number is
// the array's position in the tuple, and the offset number is its length with the flag
// BT_IS_POSTING.
#pragma once

#include "index/btree/node.hpp"

namespace pgpvac::index::btree {

// In both functions, the leaf must not be a deleted page.
Sweep sweep_leaf(const Node& leaf, tidset::Reader& dead, Page& edited);
void list_leaf_entries(const Node& leaf, std::vector<Entry>& entries);

}  // namespace pgpvac::index::btree
