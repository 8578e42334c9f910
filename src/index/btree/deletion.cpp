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
    if (meta.level > 0) delete_below(meta.root, meta.level);
    // The walk cannot find the leaves that an earlier deletion left half-dead, because no downlink
    // leads to them. Such a leaf also keeps its left sibling from being deleted, so the walk is
    // repeated once they are gone.
    if (finish_half_dead_leaves() && meta.level > 0) delete_below(meta.root, meta.level);
    return unlinker_.unlinked();
  }

  std::uint32_t run_below(BlockRange parents) {
    for (BlockNumber block = parents.first; block < parents.end; ++block) {
      if (states_[block.value] != PageState::above_leaves) continue;
      if (pages_.interrupted()) break;
      attempt([&] {
        const std::vector<BlockNumber> children = children_of(block, 1);
        if (!children.empty()) delete_empty_leaves(block, std::span(children).subspan(1));
      });
    }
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

  // Deletes all that it can below an internal page. A deleted page's key space goes to its right
  // sibling, which must have the same parent, so the last child can only be deleted together with
  // the parent. Returns true if the caller should do that: one child is left, and it is empty.
  bool delete_below(BlockNumber block, std::uint32_t level) {
    std::vector<BlockNumber> children;
    if (visits_left_ == 0 || pages_.interrupted() ||
        !attempt([&] { children = children_of(block, level); }) || children.empty()) {
      return false;
    }
    --visits_left_;
    if (level == 1) return delete_empty_leaves(block, children) && is_removable(children.back());

    bool only_last_is_left = true;
    for (std::size_t i = 0; i + 1 < children.size(); ++i) {
      const bool deleted = delete_below(children[i], level - 1) &&
                           delete_subtree(block, level, children[i], children[i + 1]);
      only_last_is_left = only_last_is_left && deleted;
    }
    return delete_below(children.back(), level - 1) && only_last_is_left;
  }

  // Deletes the empty subtree under `child`, provided that the next downlink in the parent leads to
  // its right sibling. Returns whether it did.
  bool delete_subtree(BlockNumber parent, std::uint32_t level, BlockNumber child,
                      BlockNumber next) {
    const std::uint32_t before = unlinker_.unlinked();
    attempt([&] {
      if (right_sibling(child, level - 1) == next) unlinker_.delete_subtree(parent, level, child);
    });
    return unlinker_.unlinked() != before;
  }

  // Deletes the empty leaves among `children`, except the last child. Returns whether that one is
  // all that is left.
  bool delete_empty_leaves(BlockNumber parent, std::span<const BlockNumber> children) {
    std::vector<LeafRun> runs;
    for (std::size_t i = 0; i + 1 < children.size(); ++i) {
      if (is_removable(children[i])) {
        attempt([&] { add_to_runs(children[i], children[i + 1], runs); });
      }
    }
    for (LeafRun& run : runs) {
      if (!attempt([&] { unlinker_.check_siblings(run); })) run.leaves.clear();
    }
    std::erase_if(runs, [](const LeafRun& run) { return run.leaves.empty(); });
    const std::uint32_t before = unlinker_.unlinked();
    attempt([&] { unlinker_.delete_leaves(parent, runs); });
    return unlinker_.unlinked() - before + 1 == children.size();
  }

  // Appends the leaf to the last run, or starts a new run with it. A leaf that may not be deleted
  // after all, or whose links disagree with the parent, is skipped.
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
  // In a sound tree, the two walks together see each page at most twice. This budget ends them in a
  // damaged tree, where several downlinks may lead to one page.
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

std::uint32_t delete_inner_leaves(const Context& context, PageStore& pages,
                                  std::span<PageState> states, BlockRange parents) {
  return Deletion(context, pages, states).run_below(parents);
}

}  // namespace pgpvac::index::btree
