#include "index/btree/deletion.hpp"

#include <algorithm>

#include "index/btree/meta.hpp"
#include "index/btree/unlinker.hpp"

namespace pgpvac::index::btree {
namespace {

class Deletion {
 public:
  Deletion(const Context& context, PageStore& pages, std::span<PageState> states)
      : pages_(pages), states_(states), unlinker_(context, pages, states) {}

  std::uint32_t run() {
    Page page;
    const Meta meta = read_meta(pages_, page);
    if (meta.level > 0) clear_below(meta.root, meta.level);
    // No downlink leads to a half-dead leaf, and one keeps its left sibling from being deleted.
    if (finish_half_dead_leaves() && meta.level > 0) clear_below(meta.root, meta.level);
    return unlinker_.unlinked();
  }

 private:
  bool is_removable(BlockNumber block) const {
    return block.value < states_.size() && states_[block.value] == PageState::removable;
  }

  bool finish_half_dead_leaves() {
    const std::uint32_t before = unlinker_.unlinked();
    Page page;
    for (BlockNumber block; block.value < states_.size(); ++block) {
      if (!is_removable(block)) continue;
      if (pages_.interrupted()) break;
      attempt([&] {
        const Node leaf = read_node(pages_, block, 0, page);
        if (leaf.has(flag::kHalfDead)) unlinker_.delete_half_dead(block, leaf);
      });
    }
    return unlinker_.unlinked() != before;
  }

  std::vector<BlockNumber> children_of(BlockNumber block, std::uint32_t level) {
    Page page;
    const Node node = read_node(pages_, block, level, page);
    std::vector<BlockNumber> children;
    for (OffsetNumber offset = node.first(); offset <= node.last(); ++offset) {
      children.push_back(node.downlink(offset));
    }
    return children;
  }

  BlockNumber right_sibling(BlockNumber block, std::uint32_t level) {
    Page page;
    return read_node(pages_, block, level, page).right();
  }

  // Deletes all that it can below an internal page. The last child has no sibling under this
  // parent to take over its keys, so it can only go with the parent. Returns whether it should.
  bool clear_below(BlockNumber block, std::uint32_t level) {
    std::vector<BlockNumber> children;
    if (visits_left_ == 0 || pages_.interrupted() ||
        !attempt([&] { children = children_of(block, level); }) || children.empty()) {
      return false;
    }
    --visits_left_;
    if (level == 1) return clear_leaves(block, children) && is_removable(children.back());

    bool only_last_is_left = true;
    for (std::size_t i = 0; i + 1 < children.size(); ++i) {
      const bool deleted = clear_below(children[i], level - 1) &&
                           delete_branch(block, level, children[i], children[i + 1]);
      only_last_is_left = only_last_is_left && deleted;
    }
    return clear_below(children.back(), level - 1) && only_last_is_left;
  }

  bool delete_branch(BlockNumber parent, std::uint32_t level, BlockNumber child, BlockNumber next) {
    const std::uint32_t before = unlinker_.unlinked();
    attempt([&] {
      if (right_sibling(child, level - 1) == next) unlinker_.delete_branch(parent, level, child);
    });
    return unlinker_.unlinked() != before;
  }

  // Returns whether only the last child is left.
  bool clear_leaves(BlockNumber parent, std::span<const BlockNumber> children) {
    std::vector<LeafRun> runs;
    for (std::size_t i = 0; i + 1 < children.size(); ++i) {
      if (is_removable(children[i])) {
        attempt([&] { add_to_runs(children[i], children[i + 1], runs); });
      }
    }
    for (LeafRun& run : runs) {
      if (!attempt([&] { unlinker_.visit_neighbours(run); })) run.leaves.clear();
    }
    std::erase_if(runs, [](const LeafRun& run) { return run.leaves.empty(); });
    const std::uint32_t before = unlinker_.unlinked();
    attempt([&] { unlinker_.delete_leaves(parent, runs); });
    return unlinker_.unlinked() - before + 1 == children.size();
  }

  void add_to_runs(BlockNumber block, BlockNumber next_child, std::vector<LeafRun>& runs) {
    Page page;
    const Node leaf = read_node(pages_, block, 0, page);
    if (leaf.item_count() != 0 || !leaf.may_be_deleted() || leaf.right() != next_child) return;
    if (runs.empty() || runs.back().right != block) {
      runs.push_back({leaf.left()});
    } else if (leaf.left() != runs.back().leaves.back()) {
      return;
    }
    runs.back().leaves.push_back(block);
    runs.back().right = next_child;
  }

  PageStore& pages_;
  std::span<PageState> states_;
  Unlinker unlinker_;
  // Two walks see each page at most twice, unless downlinks are shared.
  std::size_t visits_left_ = 2 * states_.size();
};

}  // namespace

std::uint32_t delete_empty_pages(const Context& context, PageStore& pages,
                                 std::span<PageState> states) {
  if (std::ranges::find(states, PageState::removable) == states.end()) return 0;
  const std::uint32_t unlinked = Deletion(context, pages, states).run();
  std::ranges::replace(states, PageState::removable, PageState::in_use);
  return unlinked;
}

}  // namespace pgpvac::index::btree
