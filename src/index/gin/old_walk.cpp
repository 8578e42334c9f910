#include "index/gin/old_walk.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "index/gin/entry_tuple.hpp"
#include "index/gin/pending_list.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gin {
namespace {

// Takes one stretch.
class OldWalk {
 public:
  OldWalk(const TreeFormat& format, const Context& context, PageSource& pages,
          WalkPosition& position, Stretch& stretch)
      : format_(format), end_(context.end), pages_(pages), at_(position), stretch_(stretch) {}

  void take() {
    if (at_.progress == Progress::not_begun) begin();
    if (at_.entry_offset != 0) resume_entry_leaf();
    // A step reads one page at most.
    while (at_.progress != Progress::done && pages_read_ < kPagesPerTask) {
      if (at_.in_posting_tree.to != kNoBlock) {
        step_in_posting_tree();
      } else if (at_.entry_offset != 0) {
        step_on_entry_leaf();
      } else if (at_.in_entry_tree.to != kNoBlock) {
        step_in_entry_tree();
      } else if (at_.in_pending_list.to != kNoBlock) {
        step_in_pending_list();
      } else {
        at_.progress = Progress::done;
      }
    }
    stretch_.is_last = at_.progress == Progress::done;
    stretch_.version = at_.version;
  }

 private:
  using Kind = Stretch::Part::Kind;
  using NextLink = WalkPosition::NextLink;
  using Progress = WalkPosition::Progress;

  Page& next_buffer() { return (*stretch_.pages)[pages_read_++]; }
  PageView last_page() const { return (*stretch_.pages)[pages_read_ - 1].view(); }

  void begin() {
    const Meta meta = format_.read_meta(pages_, next_buffer());
    at_.version = meta.version;
    at_.in_entry_tree = downlink(kMetaBlock, kRootBlock);
    at_.in_posting_tree.to = kNoBlock;
    at_.in_pending_list = {kMetaBlock, meta.pending_head, 0};
    at_.progress = Progress::under_way;
  }

  void resume_entry_leaf() {
    const BlockNumber block = at_.in_entry_tree.from;
    if (format_.read_page(pages_, block, next_buffer()) != Role::entry_leaf) {
      throw bad_link(block, "the entry leaf has changed since the rewrite began");
    }
    entry_leaf_ = last_page();
  }

  void step_in_entry_tree() {
    if (!follow(at_.in_entry_tree, kEntryTree)) return;
    entry_leaf_ = last_page();
    at_.entry_offset = 1;
  }

  // Takes the tuples up to the next one with a posting tree, and turns to that tree.
  void step_on_entry_leaf() {
    const BlockNumber block = at_.in_entry_tree.from;
    try {
      const OffsetNumber last = checked_last_offset(entry_leaf_);
      OffsetNumber offset = at_.entry_offset;
      while (offset <= last && !EntryTuple(entry_leaf_, offset).has_tree()) ++offset;
      if (offset > at_.entry_offset) {
        stretch_.parts.push_back({Kind::entries, block, entry_leaf_, at_.entry_offset,
                                  static_cast<OffsetNumber>(offset - 1)});
      }
      if (offset <= last) {
        at_.entry_offset = offset;
        at_.in_posting_tree = downlink(block, EntryTuple(entry_leaf_, offset).root());
      } else {
        at_.entry_offset = 0;
        stretch_.spent.push_back(block);
      }
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }

  void step_in_posting_tree() {
    if (!follow(at_.in_posting_tree, kPostingTree)) return;
    take_whole_page(Kind::posting_leaf, at_.in_posting_tree.from);
    stretch_.parts.back().entry_leaf = entry_leaf_;
    stretch_.parts.back().first = at_.entry_offset;
    if (at_.in_posting_tree.to != kNoBlock) return;
    stretch_.parts.push_back(
        {Kind::tree_key, at_.in_entry_tree.from, entry_leaf_, at_.entry_offset});
    ++at_.entry_offset;
  }

  void step_in_pending_list() {
    NextLink& link = at_.in_pending_list;
    if (enter(link) != Role::pending) throw_stray_link(link);
    link = right_link(link.to);
    const std::optional<Tid> open_row = verify_pending_rows(
        link.from, last_page(), at_.has_open_row ? std::optional(at_.open_row) : std::nullopt);
    at_.has_open_row = open_row.has_value();
    at_.open_row = open_row.value_or(Tid{});
    take_whole_page(Kind::pending_page, link.from);
  }

  void take_whole_page(Kind kind, BlockNumber block) {
    stretch_.parts.push_back({kind, block, last_page()});
    stretch_.spent.push_back(block);
  }

  // Reads the page that a link in a tree leads to, and replaces the link with the one that leads on
  // from there. Returns whether the page is a leaf.
  bool follow(NextLink& link, TreeKind kind) {
    const BlockNumber block = link.to;
    const Role role = enter(link);
    if (role == kind.leaf) {
      link = right_link(block);
      return true;
    }
    if (role != kind.inner || link.is_downlink == 0) throw_stray_link(link);
    link = downlink(block, first_child(block));
    stretch_.spent.push_back(block);
    return false;
  }

  // A set of the pages that were visited would grow with the index. Counting them is enough to end
  // a walk that runs in a circle.
  Role enter(const NextLink& link) {
    if (link.to >= end_) throw_stray_link(link);
    if (++at_.pages_entered >= end_.value) {
      throw bad_link(link.from, "the links lead to more pages than the index has");
    }
    return format_.read_page(pages_, link.to, next_buffer());
  }

  BlockNumber first_child(BlockNumber block) const {
    try {
      std::vector<BlockNumber> children;
      format_.append_children(last_page(), children);
      if (children.empty()) throw bad_link(block, "an inner page has no downlink");
      return children.front();
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }

  NextLink right_link(BlockNumber from) const {
    return {from, format_.siblings_of(last_page()).right, 0};
  }

  static NextLink downlink(BlockNumber from, BlockNumber to) {
    const NextLink link{from, to, 1};
    if (to == kNoBlock) throw_stray_link(link);  // it would pass for the end of the tree
    return link;
  }

  [[noreturn]] static void throw_stray_link(const NextLink& link) {
    throw bad_link(link.from,
                   fmt::format("a link leads to block {}, which is no page of the expected kind",
                               link.to.value));
  }

  const TreeFormat& format_;
  BlockNumber end_;
  PageSource& pages_;
  WalkPosition& at_;
  Stretch& stretch_;
  std::size_t pages_read_ = 0;
  PageView entry_leaf_{nullptr};  // valid while at_.entry_offset is not zero
};

}  // namespace

bool take_stretch(const TreeFormat& format, const Context& context, PageSource& pages,
                  WalkPosition& position, Stretch& stretch) {
  if (position.progress == WalkPosition::Progress::done) return false;
  stretch.parts.clear();
  stretch.spent.clear();
  if (!stretch.pages) {
    stretch.pages = std::make_unique_for_overwrite<std::array<Page, kPagesPerTask>>();
  }
  OldWalk(format, context, pages, position, stretch).take();
  return true;
}

void release_spent_blocks(Stretch& stretch, storage::OldPages& pages) {
  std::vector<BlockNumber>& blocks = stretch.spent;
  std::ranges::sort(blocks);
  for (std::size_t i = 0; i < blocks.size();) {
    BlockRange run{blocks[i], blocks[i]};
    for (; i < blocks.size() && blocks[i] <= run.end; ++i) run.end = blocks[i] + 1;
    pages.release(run);
  }
}

}  // namespace pgpvac::index::gin
