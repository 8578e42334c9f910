// Building the entry tree and the posting trees of a new index from items that come in order.
//
// A tree grows from the bottom up, and only the rightmost page of each level is open. When an item
// does not fit there, the page is finished, and its downlink goes to the level above. The structs
// that hold the open pages are part of a stored format, and start out as zero bytes.
#pragma once

#include "index/gin/entry_tuple.hpp"
#include "index/gin/page_output.hpp"

namespace pgpvac::index::gin {

using EntryBuffer = std::array<std::byte, kMaxEntrySize>;

// Level 0 holds the leaves.
template <std::size_t kMaxHeight>
struct OpenLevels {
  std::uint32_t height;          // zero while the tree is empty
  std::uint32_t finished_pages;  // of all the trees that were built here
  // The blocks of the open pages. The top level has none yet, because its page may be the root.
  std::array<BlockNumber, kMaxHeight> blocks;
  std::array<Page, kMaxHeight> pages;
};

// A full inner page has at least 3 downlinks in the entry tree, and 815 in a posting tree. So a
// tree that is higher than these would have more pages than there are block numbers.
using OpenEntryTree = OpenLevels<21>;
using OpenPostingLevels = OpenLevels<5>;
static_assert(sizeof(OpenEntryTree) == 128 + 21 * kPageSize);

struct OpenPostingTree {
  Tid last_tid;
  std::uint32_t last_segment_start;  // in the open leaf
  // As long as all the key's TIDs might fit in an entry tuple, they are also kept as one list. The
  // count is zero once they do not.
  std::uint32_t single_list_count;
  EntryBuffer single_list;
  OpenPostingLevels levels;
};
static_assert(sizeof(OpenPostingTree) == 2816 + 5 * kPageSize);

class EntryTreeBuilder {
 public:
  EntryTreeBuilder(OpenEntryTree& tree, PageOutput& output) : tree_(tree), output_(output) {}

  // The tuple is no larger than kMaxEntrySize.
  void add(Bytes tuple) {
    if (tree_.height == 0 || !try_add_tuple(tree_.pages[0], tuple)) add_to_new_leaf(tuple);
  }
  // Finishes the open pages. The root goes to kRootBlock, even if the tree is empty.
  void finish();

 private:
  void add_to_new_leaf(Bytes tuple);

  OpenEntryTree& tree_;
  PageOutput& output_;
};

// Takes the TIDs of one key after another.
class PostingTreeBuilder {
 public:
  PostingTreeBuilder(OpenPostingTree& tree, PageOutput& output) : tree_(tree), output_(output) {}

  bool is_empty() const { return tree_.levels.height == 0; }

  // Throws Damage, located in `old_block`, unless the segment's TIDs lie above the earlier ones.
  void add(Bytes segment, std::uint32_t tid_count, Tid last_tid, BlockNumber old_block);

  // Returns the key's tuple for the entry tree, and leaves this builder empty. If the TIDs fit in
  // that tuple, they go there, and no page is written.
  Bytes finish(Bytes key, EntryBuffer& buffer);

 private:
  void add_to_single_list(Bytes segment, std::uint32_t tid_count);
  bool try_join_last_segment(Bytes segment);

  OpenPostingTree& tree_;
  PageOutput& output_;
};

}  // namespace pgpvac::index::gin
