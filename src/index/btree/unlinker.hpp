// Writes the WAL records that take empty pages out of a btree. As in the server, a deletion has two
// stages: the leaf loses its downlink and becomes half-dead (_bt_mark_page_halfdead), and then its
// siblings are linked to each other (_bt_unlink_halfdead_page). docs/btree.md explains why each
// record is safe in a crash and on a standby.
//
// When a link is not as expected, a function throws Damage and commits nothing further.
#pragma once

#include "index/btree/node.hpp"
#include "index/edit_group.hpp"

namespace pgpvac::index::btree {

// A run of adjacent empty leaves, with the siblings to its left and to its right.
struct LeafRun {
  BlockNumber left;
  std::vector<BlockNumber> leaves;
  BlockNumber right;
  // The high key of `left`, which becomes the high key of each leaf while that is half-dead. The
  // server ignores the key of a half-dead leaf, but older releases of amcheck compare it with the
  // parent's pivot, and would reject a blank one.
  std::vector<std::byte> low_key;

  BlockNumber left_of(std::size_t index) const { return index == 0 ? left : leaves[index - 1]; }
  // The leaf at `index`, or `right` if the index is past the last leaf.
  BlockNumber at(std::size_t index) const { return index < leaves.size() ? leaves[index] : right; }
};

class Unlinker {
 public:
  Unlinker(const Context& context, PageStore& pages, std::span<PageState> states)
      : context_(context), pages_(pages), states_(states), group_(pages) {}

  std::uint32_t unlinked() const { return unlinked_; }

  // Deletes runs of leaves that all have this parent. The runs must be in the order of their
  // downlinks, and none may include the parent's last child.
  void delete_leaves(BlockNumber parent, std::span<const LeafRun> runs);
  // Deletes the subtree under `top`, a child of `parent`. It must consist of internal pages with
  // one downlink each, and one empty leaf.
  void delete_subtree(BlockNumber parent, std::uint32_t parent_level, BlockNumber top);
  // Finishes a deletion that this tool or the server began, and left with a half-dead leaf.
  void delete_half_dead(BlockNumber block, const Node& leaf);

  // Throws Damage unless the siblings on both sides link to the run. It also fills in
  // `run.low_key`.
  void check_siblings(LeafRun& run);

 private:
  void delete_group(BlockNumber parent, std::span<const LeafRun> runs);
  void remove_downlinks(BlockNumber parent, std::uint32_t level,
                        std::span<const BlockNumber> children);
  void unlink_subtree(BlockNumber top, std::uint32_t level, std::optional<BlockNumber> known_leaf);
  void unlink_internal(BlockNumber block, std::uint32_t level);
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
