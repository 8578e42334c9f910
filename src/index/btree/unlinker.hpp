// The records that take empty pages out of a btree. docs/btree.md argues their order.
// Each step throws Damage, and commits nothing more, when a link is not as expected.
#pragma once

#include "index/btree/node.hpp"
#include "index/edit_group.hpp"

namespace pgpvac::index::btree {

// Empty leaves that follow each other, and the leaves around them.
struct LeafRun {
  BlockNumber left;
  std::vector<BlockNumber> leaves;
  BlockNumber right;
  // The high key of `left`, which the leaves take while they are half-dead. The server ignores
  // it there, but older releases of amcheck compare it with the parent's pivot.
  std::vector<std::byte> low_key;

  BlockNumber left_of(std::size_t index) const { return index == 0 ? left : leaves[index - 1]; }
  // One past the last leaf comes `right`.
  BlockNumber at(std::size_t index) const { return index < leaves.size() ? leaves[index] : right; }
};

class Unlinker {
 public:
  Unlinker(const Context& context, PageStore& pages, std::span<PageState> states)
      : context_(context), pages_(pages), states_(states), group_(pages) {}

  std::uint32_t unlinked() const { return unlinked_; }

  // The runs are in the order of their downlinks in `parent`, and each is followed by another.
  void delete_leaves(BlockNumber parent, std::span<const LeafRun> runs);
  // Deletes a line of internal pages with one downlink each, and the empty leaf below them.
  void delete_branch(BlockNumber parent, std::uint32_t parent_level, BlockNumber top);
  // Finishes an interrupted deletion.
  void delete_half_dead(BlockNumber block, const Node& leaf);

  // Fills in the run's low key. Damage unless the leaves around the run link to it.
  void visit_neighbours(LeafRun& run);

 private:
  void remove_downlinks(BlockNumber parent, std::uint32_t level,
                        std::span<const BlockNumber> children);
  void unlink_branch(BlockNumber top, std::uint32_t level, std::optional<BlockNumber> known_leaf);
  void unlink_run(const LeafRun& run);
  void relink(BlockNumber block, std::uint32_t level, BlockNumber Special::*link, BlockNumber from,
              BlockNumber to);
  void record_as_deleted(std::span<const BlockNumber> blocks);

  const Context& context_;
  PageStore& pages_;
  std::span<PageState> states_;
  EditGroup group_;
  std::uint32_t unlinked_ = 0;
};

}  // namespace pgpvac::index::btree
