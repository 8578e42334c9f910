#include "index/btree/unlinker.hpp"

#include <algorithm>
#include <utility>

#include "index/page_builder.hpp"

namespace pgpvac::index::btree {
namespace {

void expect(bool holds, BlockNumber block) {
  if (!holds) throw bad_link(block, "the page is not where its parent and siblings say");
}

}  // namespace

// The leaves go in groups of as many as fit into a record beside their parent. So the versions of a
// page follow each other closely, and only its last is written to the file.
void Unlinker::delete_leaves(BlockNumber parent, std::span<const LeafRun> runs) {
  std::vector<LeafRun> group;
  const std::size_t most = most_full_page_images(*context_.version) - 1;
  std::size_t room = most;
  for (const LeafRun& run : runs) {
    for (std::size_t done = 0; done < run.leaves.size();) {
      const auto part =
          std::span(run.leaves).subspan(done, std::min(room, run.leaves.size() - done));
      done += part.size();
      room -= part.size();
      // The leaves before this part are gone by the time of its turn.
      group.push_back({run.left, {part.begin(), part.end()}, run.at(done), run.low_key});
      if (room > 0) continue;
      delete_group(parent, std::exchange(group, {}));
      room = most;
    }
  }
  if (!group.empty()) delete_group(parent, group);
}

void Unlinker::delete_group(BlockNumber parent, std::span<const LeafRun> runs) {
  std::vector<BlockNumber> leaves;
  group_.start();
  for (const LeafRun& run : runs) {
    for (std::size_t i = 0; i < run.leaves.size(); ++i) {
      make_half_dead(group_.add(run.leaves[i]), context_, run.left_of(i), run.at(i + 1),
                     run.low_key);
      leaves.push_back(run.leaves[i]);
    }
  }
  remove_downlinks(parent, 1, leaves);
  group_.commit(full_page_images_record());
  for (const LeafRun& run : runs) unlink_run(run);
}

void Unlinker::delete_subtree(BlockNumber parent, std::uint32_t parent_level, BlockNumber top) {
  group_.start();
  remove_downlinks(parent, parent_level, std::span(&top, 1));
  unlink_subtree(top, parent_level - 1, {});
}

void Unlinker::delete_half_dead(BlockNumber block, const Node& leaf) {
  const BlockNumber top = leaf.top_parent();
  if (top == kNoBlock) {
    unlink_run({leaf.left(), {block}, leaf.right()});
    return;
  }
  Page page;
  pages_.read(top, page);
  group_.start();
  unlink_subtree(top, Node(page.view()).level(), block);
}

void Unlinker::check_siblings(LeafRun& run) {
  Page page;
  const BlockNumber first = run.leaves.front();
  expect(run.left != run.leaves.back() && run.left != run.right, first);
  if (run.left != kNoPage) {
    const Node left = read_node(pages_, run.left, 0, page);
    expect(left.right() == first && !left.has(flag::kIncompleteSplit), first);
    const Bytes key = IndexTuple(page.view(), kHighKey).bytes();
    run.low_key.assign(key.begin(), key.end());
  }
  expect(read_node(pages_, run.right, 0, page).left() == run.leaves.back(), run.right);
}

// Adds the parent to the current record, without the downlinks to `children`. The key space of a
// deleted child goes to its right sibling, so the sibling's downlink moves into the child's pivot,
// and the sibling's own pivot is dropped.
void Unlinker::remove_downlinks(BlockNumber parent, std::uint32_t level,
                                std::span<const BlockNumber> children) {
  Page page;
  const Node node = read_node(pages_, parent, level, page);
  PageBuilder builder(page.view(), group_.add(parent));
  if (!node.is_rightmost()) builder.add(IndexTuple(page.view(), kHighKey).bytes());
  OffsetNumber pivot_offset = node.first();
  for (OffsetNumber offset = node.first(); offset <= node.last(); ++offset) {
    const BlockNumber child = node.downlink(offset);
    if (!children.empty() && child == children.front() && offset != node.last()) {
      children = children.subspan(1);
      continue;
    }
    const IndexTuple pivot(page.view(), pivot_offset);
    std::byte* to = builder.allocate(pivot.bytes().size());
    std::ranges::copy(pivot.bytes(), to);
    store_tid(to, {child, pivot.tid().offset});
    pivot_offset = offset + 1;
  }
  expect(children.empty(), parent);
  builder.finish();
}

// Deletes the internal pages of a subtree in the record that the caller has started, which is the
// one that removes the downlink to `top`. Later records are second best, because amcheck rejects an
// internal page that is left without a downlink. A standby may restore these pages in any order,
// since no scan follows a left link between internal pages.
//
// Where a major's records are too small for that, each level gets its own, as in the server. The
// leaf then names the highest page that is left, so that any vacuum can go on from there.
void Unlinker::unlink_subtree(BlockNumber top, std::uint32_t level,
                              std::optional<BlockNumber> known_leaf) {
  Page page;
  std::vector<BlockNumber> internal;  // from the top down
  BlockNumber block = top;
  for (std::uint32_t below = level; below > 0; --below) {
    const Node node = read_node(pages_, block, below, page);
    expect(node.may_be_deleted() && node.item_count() == 1, block);
    internal.push_back(block);
    block = node.downlink(node.first());
  }
  const Node leaf = read_node(pages_, block, 0, page);
  expect(leaf.may_be_deleted() && leaf.item_count() == 0 && known_leaf.value_or(block) == block,
         block);
  LeafRun run{leaf.left(), {block}, leaf.right()};
  check_siblings(run);

  std::span<const BlockNumber> rest = internal;
  const auto commit_levels = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      unlink_internal(rest[i], static_cast<std::uint32_t>(rest.size() - i));
    Page& half_dead = group_.add(block);
    make_half_dead(half_dead, context_, run.left, run.right, run.low_key);
    if (count < rest.size()) set_top_parent(half_dead, context_, rest[count]);
    group_.commit(full_page_images_record());
    record_as_deleted(rest.first(count));
    rest = rest.subspan(count);
    group_.start();
  };
  commit_levels(context_.version->restores_all_full_page_images() ? rest.size() : 0);
  while (!rest.empty()) commit_levels(1);
  unlink_run(run);
}

// Adds the page to the current record as deleted, with its siblings.
void Unlinker::unlink_internal(BlockNumber block, std::uint32_t level) {
  Page page;
  const Node node = read_node(pages_, block, level, page);
  relink(node.left(), level, &Special::right, block, node.right());
  make_deleted(group_.add(block), context_, level, node.left(), node.right());
  relink(node.right(), level, &Special::left, block, node.left());
}

// Unlinks a run of half-dead leaves from their siblings. A backward scan on a standby must see a
// leaf and both its siblings change at once, and the record type that guarantees this holds only
// four pages.
//
// So the leaves in the middle of the run go first, two at a time. Their siblings are half-dead too,
// and have tiny images. The two ends go in the last record, which is the only one that holds the
// full pages around the run.
void Unlinker::unlink_run(const LeafRun& run) {
  constexpr std::size_t kBetweenSiblings = kMaxLockedImages - 2;
  const std::span<const BlockNumber> leaves = run.leaves;
  const BlockNumber first = leaves.front();
  std::size_t next = 1;  // the leaves between the first and this one are deleted
  while (next + 1 < leaves.size()) {
    const auto step = leaves.subspan(next, std::min(kBetweenSiblings, leaves.size() - next - 1));
    next += step.size();
    group_.start();
    make_half_dead(group_.add(first), context_, run.left, leaves[next], run.low_key);
    for (const BlockNumber leaf : step) {
      make_deleted(group_.add(leaf), context_, 0, first, leaves[next]);
    }
    make_half_dead(group_.add(leaves[next]), context_, first, run.at(next + 1), run.low_key);
    group_.commit(locked_images_record());
    record_as_deleted(step);
  }

  const std::array both_ends{first, leaves.back()};
  const auto ends = std::span(both_ends).first(leaves.size() == 1 ? 1 : 2);
  group_.start();
  relink(run.left, 0, &Special::right, first, run.right);
  for (const BlockNumber leaf : ends) {
    make_deleted(group_.add(leaf), context_, 0, run.left, run.right);
  }
  relink(run.right, 0, &Special::left, leaves.back(), run.left);
  group_.commit(locked_images_record());
  record_as_deleted(ends);
}

// Adds a sibling to the current record, with its left or right `link` changed from `from` to `to`.
void Unlinker::relink(BlockNumber block, std::uint32_t level, BlockNumber Special::*link,
                      BlockNumber from, BlockNumber to) {
  if (block == kNoPage) return;
  Page& page = group_.add(block);
  Special special = read_node(pages_, block, level, page).special();
  expect(special.*link == from, block);
  special.*link = to;
  store_special(page, special);
  zero_hole(page);
}

void Unlinker::record_as_deleted(std::span<const BlockNumber> blocks) {
  for (const BlockNumber block : blocks) states_[block.value] = PageState::reusable;
  unlinked_ += static_cast<std::uint32_t>(blocks.size());
}

}  // namespace pgpvac::index::btree
