#include "index/rum/dead_leaves.hpp"

#include <algorithm>

#include "index/edit_group.hpp"
#include "index/rum/posting_leaf.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::rum {
namespace {

// The most leaves that one record unlinks. It also has their two siblings and their parent, and two
// more siblings and a parent for each of up to three levels where a page loses its last child.
constexpr std::size_t kLongestRun = kMaxImagesPerRecord - 4 * 3;

using Blocks = std::vector<BlockNumber>;

class LeafRemover {
 public:
  LeafRemover(const Context& context, PageStore& pages, tidset::Reader& dead,
              std::span<PageState> states)
      : layout_(context),
        pages_(pages),
        dead_(dead),
        states_(states),
        group_(pages),
        parents_(context.end.value, kNoBlock) {
    find_parents(context.end);
  }

  std::uint32_t remove_all() {
    for (BlockNumber block; block.value < states_.size(); ++block) {
      // A run starts at its left end, so it may take several to get to this leaf.
      while (is_removable(block)) remove_run(run_around(block));
    }
    return unlinked_;
  }

 private:
  // Throws Damage if a page has two downlinks, as one of them would be left behind.
  void find_parents(BlockNumber end) {
    VisitedPages visited(end);
    for (BlockNumber block; block < end; ++block) {
      if (states_[block.value] != PageState::above_leaves) continue;
      for (const BlockNumber child : children_of(block)) {
        visited.enter(block, child);
        parents_[child.value] = block;
      }
    }
  }

  bool is_removable(BlockNumber block) const {
    return states_[block.value] == PageState::removable;
  }

  bool has_downlink(BlockNumber block) const {
    return block.value < parents_.size() && parents_[block.value] != kNoBlock;
  }

  Blocks children_of(BlockNumber block) {
    Blocks children;
    if (read_page(pages_, block, scratch_) != Role::posting_inner)
      throw bad_link(block, "the page has changed since it was swept");
    located_in(block, [&] { append_children(scratch_.view(), children); });
    return children;
  }

  // A crash in the middle of a split leaves the right half without a downlink for good. Searches
  // reach it through its left sibling, so neither of the two can go.
  bool can_go(BlockNumber block) {
    read_page(pages_, block, scratch_);
    const auto special = load_special<Special>(scratch_.view());
    return special.left != kNoBlock && has_downlink(block) && has_downlink(special.right);
  }

  // The leftmost part of the dead leaves that are next to this one under the same parent. If it has
  // more than one leaf, all of them can go.
  Blocks run_around(BlockNumber leaf) {
    if (!can_go(leaf)) return {leaf};
    const Blocks siblings = children_of(parents_[leaf.value]);
    auto first = std::ranges::find(siblings, leaf);
    const auto can_join = [&](BlockNumber other) { return is_removable(other) && can_go(other); };
    while (first != siblings.begin() && can_join(first[-1])) --first;
    Blocks run;
    for (; first != siblings.end() && run.size() < kLongestRun && can_join(*first); ++first)
      run.push_back(*first);
    return run;
  }

  void remove_run(const Blocks& leaves) {
    for (const BlockNumber leaf : leaves) require_all_dead(leaf);
    // Each level's pages that go, from the leaves upwards.
    std::vector<Blocks> levels{leaves};
    while (can_go(levels.back().front())) {
      const BlockNumber parent = parents_[levels.back().front().value];
      if (children_of(parent).size() > levels.back().size()) return unlink(parent, levels);
      if (levels.size() == kMaxImagesPerRecord)
        throw bad_link(parent, "the downlinks run in a circle");
      levels.push_back({parent});
    }
    for (const BlockNumber leaf : leaves) leave_in_place(leaf);
  }

  void require_all_dead(BlockNumber leaf) {
    located_in(leaf, [&] {
      PageItems items(scratch_.view());
      const bool is_leaf = read_page(pages_, leaf, scratch_) == Role::posting_leaf;
      if (is_leaf) decode_posting_leaf(scratch_.view(), layout_, items);
      if (!is_leaf || items.find_dead(dead_) != items.size())
        throw bad_link(leaf, "the page has changed since it was swept");
    });
  }

  // A standby restores the images in order: the parent without the downlinks, the siblings with
  // their new links, and only then the deleted pages. So no link ever leads to a deleted page.
  void unlink(BlockNumber parent, const std::vector<Blocks>& levels) {
    group_.start();
    remove_downlinks(group_.read(parent), levels.back());
    for (const Blocks& run : levels) link_siblings_past(run);
    for (const Blocks& run : levels) {
      for (const BlockNumber block : run) mark_deleted(group_.read(block));
    }
    group_.commit(full_page_images_record());
    for (const Blocks& run : levels) {
      for (const BlockNumber block : run) {
        states_[block.value] = PageState::reusable;
        parents_[block.value] = kNoBlock;
        ++unlinked_;
      }
    }
  }

  static void remove_downlinks(Page& parent, const Blocks& run) {
    Blocks children;
    append_children(parent.view(), children);
    const auto place =
        static_cast<std::size_t>(std::ranges::find(children, run.front()) - children.begin());
    std::byte* const gap = parent.data() + kPostingDataStart + place * sizeof(Downlink);
    std::memmove(gap, gap + run.size() * sizeof(Downlink),
                 (children.size() - place - run.size()) * sizeof(Downlink));
    const std::size_t count = children.size() - run.size();
    change_special(parent,
                   [&](Special& special) { special.count = static_cast<std::uint16_t>(count); });
    parent.set_lower(kPostingDataStart + count * sizeof(Downlink));
    zero_hole(parent);
  }

  // Throws Damage unless the links agree in both directions, from the left sibling to the right.
  void link_siblings_past(const Blocks& run) {
    const Role role = read_page(pages_, run.front(), scratch_);
    const BlockNumber left = load_special<Special>(scratch_.view()).left;
    read_page(pages_, run.back(), scratch_);
    const BlockNumber right = load_special<Special>(scratch_.view()).right;

    Blocks chain{left};
    chain.insert(chain.end(), run.begin(), run.end());
    chain.push_back(right);
    for (std::size_t i = 0; i < chain.size(); ++i) {
      const bool is_alike =
          chain[i].value < states_.size() && read_page(pages_, chain[i], scratch_) == role;
      if (!is_alike) throw bad_link(run.front(), "a sibling is no page of this tree and level");
      const auto special = load_special<Special>(scratch_.view());
      if ((i > 0 && special.left != chain[i - 1]) ||
          (i + 1 < chain.size() && special.right != chain[i + 1]))
        throw bad_link(chain[i], "the links between this page and its siblings do not agree");
    }
    change_special(group_.read(left), [&](Special& special) { special.right = right; });
    change_special(group_.read(right), [&](Special& special) { special.left = left; });
  }

  // The page keeps its links and its bound, for a scan on a standby that is still on it.
  static void mark_deleted(Page& page) {
    seal_leaf(page, {}, {});
    change_special(page, [](Special& special) { special.flags = flag::kDeleted; });
  }

  // Emptying the leaf could make scans crash, so it keeps its items, and the table its dead
  // pointers.
  void leave_in_place(BlockNumber leaf) {
    states_[leaf.value] = PageState::in_use;
    read_page(pages_, leaf, scratch_);
    if (load_special<Special>(scratch_.view()).count == 0) return;
    throw bad_link(leaf,
                   "the leaf has only dead items, but cannot be unlinked because of a split "
                   "that was never finished; --full mends that too");
  }

  Page scratch_;
  Layout layout_;
  PageStore& pages_;
  tidset::Reader& dead_;
  std::span<PageState> states_;
  EditGroup group_;
  Blocks parents_;  // by block; kNoBlock for a page without a downlink
  std::uint32_t unlinked_ = 0;
};

}  // namespace

std::uint32_t remove_dead_leaves(const Context& context, PageStore& pages, tidset::Reader& dead,
                                 std::span<PageState> states) {
  if (std::ranges::count(states, PageState::removable) == 0) return 0;
  return LeafRemover(context, pages, dead, states).remove_all();
}

}  // namespace pgpvac::index::rum
