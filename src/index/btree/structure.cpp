// A depth-first walk along the downlinks meets the pages of each level from left to right. So it
// can check the sibling links of every level as it goes, and needs to read each page only once.
#include "index/btree/structure.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "index/btree/meta.hpp"
#include "index/btree/node.hpp"

namespace pgpvac::index::btree {
namespace {

// The bytes of a pivot after its header's TID. The TID is left out because it holds the downlink,
// which differs between the copies of one key.
Bytes key_at(const Node& node, OffsetNumber offset) {
  return IndexTuple(node.page(), offset).bytes().subspan(kTidSize);
}

// The rightmost page of a level has no upper bound, which is expressed as an empty key.
Bytes high_key(const Node& node) {
  return node.is_rightmost() ? Bytes{} : key_at(node, kHighKey);
}

// The high key that the child at `offset` must have: the next pivot in the parent, or the parent's
// own high key for the last child.
Bytes bound_of_child(const Node& parent, OffsetNumber offset) {
  return offset == parent.last() ? high_key(parent) : key_at(parent, offset + 1);
}

std::uint64_t hash_of(Bytes bytes) {
  return std::hash<std::string_view>()(as_text(bytes));
}

std::uint64_t downlink_hash(BlockNumber child, std::uint32_t level, Bytes bound) {
  return hash_of(bytes_of(std::array<std::uint64_t, 3>{child.value, level, hash_of(bound)}));
}

std::uint64_t sibling_hash(BlockNumber left, BlockNumber right) {
  return left == kNoPage || right == kNoPage ? 0 : hash_of(bytes_of(std::array{left, right}));
}

// How far the walk has come on one level.
struct Frontier {
  enum class Position : std::uint8_t { before_first, after_last_seen, lost };
  Position position = Position::before_first;
  BlockNumber last_seen;
  BlockNumber next;
  bool next_may_lack_downlink = false;
};

class Walk {
 public:
  Walk(const Context& context, PageSource& pages, const DamageSink& report, const Meta& meta)
      : pages_(pages),
        report_(report),
        meta_(meta),
        seen_(context.end.value),
        levels_(meta.level + 1) {}

  void run() {
    if (meta_.root != kNoPage) {
      follow_downlink(kMetaBlock, meta_.root, meta_.level, {});
      for (std::uint32_t level = meta_.level + 1; level-- > 0;) move_right_to(level, kNoPage);
    }
    // After a fault, the checks below would only report its consequences.
    if (!sound_) return;
    if (!saw_fast_root_ && meta_.fast_root != meta_.root) {
      report(kMetaBlock, fmt::format("the fast root, block {}, is no page of level {}",
                                     meta_.fast_root.value, meta_.fast_level));
    }
    for (BlockNumber block{1}; block.value < seen_.size(); ++block) {
      if (!seen_[block.value]) guarded(block, [&] { check_unreached(block); });
    }
  }

 private:
  using enum Frontier::Position;

  void report(BlockNumber block, const std::string& message) {
    sound_ = false;
    report_(Damage(ProblemCode::index_structure, message, {}, block.value));
  }

  template <typename Step>
  bool guarded(BlockNumber block, Step step) {
    try {
      step();
      return true;
    } catch (const Damage& damage) {
      sound_ = false;
      report_(damage.in_block(block.value));
      return false;
    }
  }

  // After a page that cannot be followed, the walk no longer knows which page comes next on that
  // level and those below. Checking their sibling links resumes at the next downlink.
  void lose_track(std::uint32_t level) {
    for (Frontier& frontier : std::span(levels_).first(level + 1)) frontier.position = lost;
  }

  // Reads the page that a link in block `from` leads to. Throws Damage if it was reached before.
  Node reach(BlockNumber from, BlockNumber block, std::uint32_t level, Page& page) {
    if (block == kMetaBlock || block.value >= seen_.size() || seen_[block.value]) {
      throw bad_link(from, fmt::format("a link leads to block {}, which is outside the tree or has "
                                       "another place in it",
                                       block.value));
    }
    const Node node = read_node(pages_, block, level, page);
    seen_[block.value] = true;
    return node;
  }

  void follow_downlink(BlockNumber parent, BlockNumber block, std::uint32_t level, Bytes bound) {
    const bool followed = guarded(block, [&] {
      Page page;
      const Node node = reach(parent, block, level, page);
      if (levels_[level].position == before_first) {
        levels_[level] = {after_last_seen, kNoPage, leftmost(block, node)};
      }
      move_right_to(level, block);
      if (!node.has(flag::kHalfDead | flag::kIncompleteSplit) &&
          !std::ranges::equal(high_key(node), bound)) {
        report(block, fmt::format("the high key is not the one that block {} has for this page",
                                  parent.value));
      }
      visit(block, node);
    });
    if (!followed) lose_track(level);
  }

  // Follows left links to the start of the level. Pages that are being deleted have no downlink, so
  // the first downlink need not lead to the leftmost page.
  BlockNumber leftmost(BlockNumber block, const Node& node) {
    Page page;
    std::size_t steps = 0;
    for (BlockNumber left = node.left(); left != kNoPage;) {
      const Node sibling = read_node(pages_, left, node.level(), page);
      if (sibling.right() != block || ++steps > seen_.size()) {
        throw bad_link(block, "the left links do not lead to the start of the level");
      }
      block = left;
      left = sibling.left();
    }
    return block;
  }

  // Follows right links until it comes to `goal`, the page of the next downlink. The pages on the
  // way have no downlink, which is only right in an incomplete split or deletion.
  void move_right_to(std::uint32_t level, BlockNumber goal) {
    const Frontier& frontier = levels_[level];
    while (frontier.position == after_last_seen && frontier.next != goal) {
      const BlockNumber block = frontier.next;
      const bool followed = guarded(block, [&] {
        if (block == kNoPage) {
          throw bad_link(frontier.last_seen,
                         fmt::format("the level ends here, before block {}", goal.value));
        }
        Page page;
        const Node node = reach(frontier.last_seen, block, level, page);
        if (!frontier.next_may_lack_downlink && !is_being_deleted(block, node)) {
          throw bad_link(block, fmt::format("the page follows block {}, but has no downlink there",
                                            frontier.last_seen.value));
        }
        visit(block, node);
      });
      if (!followed) lose_track(level);
    }
  }

  // Whether the page is a half-dead leaf, or the top parent of one: the top of a subtree in which
  // each page has a single child.
  bool is_being_deleted(BlockNumber block, const Node& top) {
    Page page;
    Node node = top;
    while (node.level() > 0 && node.item_count() == 1) {
      node = read_node(pages_, node.downlink(node.first()), node.level() - 1, page);
    }
    return node.has(flag::kHalfDead) && (top.level() == 0 || node.top_parent() == block);
  }

  void visit(BlockNumber block, const Node& node) {
    Frontier& frontier = levels_[node.level()];
    if (frontier.position == after_last_seen && node.left() != frontier.last_seen) {
      report(block, fmt::format("the left link leads to block {}, but the page follows block {}",
                                node.left().value, frontier.last_seen.value));
    }
    // A root that has split loses its flag before the metapage names the new one.
    if (node.has(flag::kRoot) != (block == meta_.root && !node.has(flag::kIncompleteSplit))) {
      report(block, fmt::format("the root flag is wrong: the metapage names block {} as the root",
                                meta_.root.value));
    }
    if (block == meta_.fast_root && node.level() == meta_.fast_level) saw_fast_root_ = true;
    frontier = {after_last_seen, block, node.right(), node.has(flag::kIncompleteSplit)};
    if (node.level() == 0) return;

    if (node.item_count() == 0) throw bad_link(block, "the internal page has no downlink");
    for (OffsetNumber offset = node.first(); offset <= node.last(); ++offset) {
      follow_downlink(block, node.downlink(offset), node.level() - 1, bound_of_child(node, offset));
    }
  }

  void check_unreached(BlockNumber block) {
    Page page;
    pages_.read(block, page);
    if (page.view().is_new()) return;
    const Node node(page.view());
    if (!node.has(flag::kDeleted) && node.last() != 0) {
      report(block, "the page is in use, but no link leads to it");
    }
  }

  PageSource& pages_;
  const DamageSink& report_;
  Meta meta_;
  std::vector<bool> seen_;
  std::vector<Frontier> levels_;
  bool saw_fast_root_ = false;
  bool sound_ = true;
};

}  // namespace

std::uint64_t link_sum(BlockNumber block, const Node& node) {
  std::uint64_t sum = sibling_hash(block, node.right()) - sibling_hash(node.left(), block) -
                      downlink_hash(block, node.level(), high_key(node));
  // The metapage adds one for the root, so exactly one page must have the flag.
  if (node.has(flag::kRoot)) --sum;
  for (OffsetNumber offset = node.first(); node.level() > 0 && offset <= node.last(); ++offset)
    sum += downlink_hash(node.downlink(offset), node.level() - 1, bound_of_child(node, offset));
  return sum;
}

std::uint64_t link_sum_of_metapage(PageView page) {
  const auto meta = load<Meta>(page.data() + kPageHeaderSize);
  return meta.root == kNoPage ? 0 : downlink_hash(meta.root, meta.level, {}) + 1;
}

void verify_tree(const Context& context, PageSource& pages, const DamageSink& report) {
  try {
    Page page;
    Walk(context, pages, report, read_meta(pages, page)).run();
  } catch (const Damage& damage) {
    report(damage.in_block(kMetaBlock.value));
  }
}

}  // namespace pgpvac::index::btree
