// The entries of a btree leaf.
//
// A plain entry is an index tuple with its heap TID in the header. Deduplication merges entries
// with equal keys into a posting list tuple, which has kAmReservedBit set (INDEX_ALT_TID_MASK) and
// an array of heap TIDs after the key. Its header's TID describes that array: the block number is
// the array's position in the tuple, and the offset number is its length with the flag
// BT_IS_POSTING.
#pragma once

#include "index/btree/node.hpp"
#include "index/tid_batch.hpp"

namespace pgpvac::index::btree {

// The parts of the offset number in the header of a posting list tuple or a pivot.
inline constexpr OffsetNumber kIsPostingList = 0x2000;  // BT_IS_POSTING, nbtree.h
inline constexpr OffsetNumber kCountMask = 0x0FFF;      // BT_OFFSET_MASK

// Where in a tuple its heap TIDs lie. The defaults describe a plain entry, whose only TID starts
// the header.
struct HeapTids {
  std::size_t position = 0;
  std::size_t count = 1;

  // Of the tuple without its posting list.
  std::size_t key_size(const IndexTuple& tuple) const {
    return position == 0 ? tuple.bytes().size() : position;
  }
};

// Throws Damage unless the tuple is a sound posting list tuple.
HeapTids posting_list(const IndexTuple& tuple, OffsetNumber offset);

inline HeapTids heap_tids(const IndexTuple& tuple, OffsetNumber offset) {
  return tuple.has_am_reserved_bit() ? posting_list(tuple, offset) : HeapTids{};
}

// Calls visit(offset, packed TIDs, their number) for each item.
template <typename Visit>
void for_each_item(const Node& leaf, Visit visit) {
  const OffsetNumber last = leaf.last();
  for (OffsetNumber offset = leaf.first(); offset <= last; ++offset) {
    const IndexTuple tuple(leaf.page(), offset);
    const HeapTids tids = heap_tids(tuple, offset);
    visit(offset, tuple.bytes().data() + tids.position, tids.count);
  }
}

// Fills an empty batch with all heap TIDs of the leaf, in order. That verifies every item.
void collect_heap_tids(const Node& leaf, TidBatch& batch);

constexpr std::size_t entry_size(std::size_t key_size, std::size_t tid_count) {
  return tid_count == 1 ? key_size : align_up(key_size + tid_count * kTidSize, kMaxAlign);
}

// Completes an entry whose key is in place, with its TIDs after it. If there is only one, the entry
// is a plain one, because a posting list must have at least two. That TID is then still read from
// after the key.
void finish_entry(std::byte* entry, std::size_t key_size, std::size_t tid_count);

}  // namespace pgpvac::index::btree
