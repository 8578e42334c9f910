// The first stage of a rewrite: walking through the old index, a stretch at a time.
//
// The walk goes down the left edge of a tree, and then along the leaves' right links. Those reach
// every leaf, also the right half of an unfinished split, which has no downlink. Only an entry leaf
// tells which posting trees come next, so the pages are read here, one worker at a time. That takes
// little time beside decoding them.
#pragma once

#include <memory>
#include <vector>

#include "index/gin/tree_format.hpp"

namespace pgpvac::index::gin {

// Where the next stretch begins. It is part of a stored format, and starts out as zero bytes.
struct alignas(64) WalkPosition {
  // The link that the walk will follow next in one tree, or in the pending list.
  struct NextLink {
    BlockNumber from;
    BlockNumber to;             // kNoBlock at the end
    std::uint32_t is_downlink;  // only a downlink may lead to an inner page
  };
  enum class Progress : std::uint8_t { not_begun, under_way, done };

  NextLink in_entry_tree;
  NextLink in_posting_tree;
  NextLink in_pending_list;
  std::uint32_t pages_entered;
  std::uint32_t version;  // Meta::version
  Tid open_row;           // the row that the last pending page left unfinished, if has_open_row
  // The first tuple that is not done yet on the entry leaf in block `in_entry_tree.from`, or zero
  // if that leaf is done. While a posting tree is walked, this is the tuple that points to it.
  OffsetNumber entry_offset;
  bool has_open_row;
  Progress progress;
};
static_assert(sizeof(WalkPosition) == 64);

// One task's share of the old index.
struct Stretch {
  struct Part {
    enum class Kind : std::uint8_t {
      entries,       // the tuples from `first` to `last` of an entry leaf; none has a posting tree
      posting_leaf,  // a whole page
      tree_key,      // the tuple `first` of an entry leaf, after the last leaf of its posting tree
      pending_page,  // a whole page
    };
    Kind kind;
    BlockNumber block;
    PageView page;
    OffsetNumber first = 0;
    OffsetNumber last = 0;
    PageView entry_leaf{nullptr};  // for a posting leaf: tuple `first` there is its tree's key
  };

  std::vector<Part> parts;
  std::vector<BlockNumber> spent;  // no later stretch reads these blocks
  bool is_last = false;
  std::uint32_t version = 0;                               // Meta::version
  std::unique_ptr<std::array<Page, kPagesPerTask>> pages;  // that the parts point into
};

// Fills `stretch` anew, and moves `position` past it. Returns false if the walk was already done.
bool take_stretch(const TreeFormat& format, const Context& context, PageSource& pages,
                  WalkPosition& position, Stretch& stretch);

void release_spent_blocks(Stretch& stretch, storage::OldPages& pages);

}  // namespace pgpvac::index::gin
