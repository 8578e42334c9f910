#include "index/gist/tree.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "index/edit_group.hpp"
#include "index/page_builder.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gist {
namespace {

// Before PostgreSQL 9.1, recovery from a crash in a page split could insert a downlink without a
// key. Such an invalid tuple has this offset number in its TID.
constexpr OffsetNumber kTupleIsInvalid = 0xFFFE;  // TUPLE_IS_INVALID, gist_private.h

// Reads the tree level by level, from the root down. It reads only as many leaves as it takes to
// recognise the leaf level, usually one, unless read_leaves() is called.
class Descent {
 public:
  Descent(const Context& context, PageSource& pages, DamageSink report)
      : pages_(pages), report_(std::move(report)), visited_(context.end) {
    visited_.enter(kRootBlock, kRootBlock);
  }

  // Reads all inner levels, and returns the pages of the lowest: the parents of the leaves.
  std::vector<BlockNumber> go_to_leaves() {
    std::vector<BlockNumber> parents;
    while (level_is_inner()) {
      read_level(Role::inner);
      parents.clear();
      for (const Link link : level_) parents.push_back(link.to);
      level_ = std::exchange(below_, {});
    }
    return parents;
  }

  void read_leaves() { read_level(Role::leaf); }

  // The pages that hold an invalid tuple. Scans cope with those, but insertions fail.
  const std::vector<BlockNumber>& pages_with_invalid_tuples() const { return invalid_; }

 private:
  struct Link {
    BlockNumber from;
    BlockNumber to;
  };

  // The first readable inner or leaf page of the level decides. The pages that disagree with it, or
  // cannot be read, are reported by read_level().
  bool level_is_inner() {
    for (const Link link : level_) {
      try {
        const Role role = read(link.to);
        if (role == Role::inner || role == Role::leaf) return role == Role::inner;
      } catch (const Damage&) {
        continue;
      }
    }
    return false;
  }

  void read_level(Role role) {
    // level_ can grow in this loop: the right half of an unfinished split has no downlink, and is
    // only found through its left half.
    for (std::size_t done = 0; done < level_.size();) {
      const Link link = level_[done++];
      try {
        read_page(link, role);
      } catch (const Damage& damage) {
        report_(damage.in_block(link.to.value));
      }
    }
  }

  void read_page(Link link, Role role) {
    if (read(link.to) != role) {
      throw bad_link(link.from, fmt::format("a link leads to block {}, which is no page of that "
                                            "level",
                                            link.to.value));
    }
    const PageView page = page_.view();
    const auto special = load_special<Special>(page);
    if (special.has(flag::kFollowRight)) follow({link.to, special.right}, level_);
    if (role == Role::leaf) return;
    if (page.last_offset() == 0) throw bad_link(link.to, "an inner page has no downlink");
    bool has_invalid = false;
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      const Tid downlink = IndexTuple(page, offset).tid();
      has_invalid = has_invalid || downlink.offset == kTupleIsInvalid;
      follow({link.to, downlink.block}, below_);
    }
    if (has_invalid) invalid_.push_back(link.to);
  }

  void follow(Link link, std::vector<Link>& level) {
    try {
      visited_.enter(link.from, link.to);
      level.push_back(link);
    } catch (const Damage& damage) {
      report_(damage);
    }
  }

  Role read(BlockNumber block) {
    pages_.read(block, page_);
    return role_of(block, page_.view());
  }

  Page page_;
  PageSource& pages_;
  DamageSink report_;
  VisitedPages visited_;
  std::vector<Link> level_{{kRootBlock, kRootBlock}};
  std::vector<Link> below_;
  std::vector<BlockNumber> invalid_;
};

// Adds the leaf to the record as a deleted page, and returns true. The page is read and tested
// again, so that a wrong PageState can never cost an entry.
bool add_as_deleted(const Context& context, PageSource& pages, BlockNumber block,
                    EditGroup& group) {
  Page leaf;
  pages.read(block, leaf);
  if (!may_be_deleted(block, leaf.view())) return false;
  mark_deleted(leaf, context.next_xid);
  group.add(block) = leaf;
  return true;
}

// Unlinks as many empty children of the page in `block` as fit into one record. Returns how many.
std::uint32_t unlink_some_children(const Context& context, PageStore& pages, BlockNumber block,
                                   std::span<PageState> states, EditGroup& group) {
  Page old_parent;
  pages.read(block, old_parent);
  const PageView view = old_parent.view();
  // The parent takes one of the record's images. It must also keep one child, because an insertion
  // fails on an inner page without downlinks.
  const std::size_t most = std::min<std::size_t>(kMaxImagesPerRecord, view.last_offset()) - 1;

  // A standby restores the images in order. The parent's comes first, so that no downlink ever
  // leads to a deleted page.
  group.start();
  PageBuilder builder(view, group.add(block));
  std::vector<BlockNumber> children;
  for (OffsetNumber offset = 1; offset <= view.last_offset(); ++offset) {
    const IndexTuple downlink(view, offset);
    const BlockNumber child = downlink.tid().block;
    if (children.size() < most && states[child.value] == PageState::removable &&
        add_as_deleted(context, pages, child, group)) {
      children.push_back(child);
    } else {
      builder.add(downlink.bytes());
    }
  }
  builder.finish();
  if (children.empty()) return 0;

  group.commit(full_page_images_record());
  for (const BlockNumber child : children) states[child.value] = PageState::reusable;
  return static_cast<std::uint32_t>(children.size());
}

}  // namespace

std::uint32_t unlink_empty_leaves(const Context& context, PageStore& pages,
                                  std::span<PageState> states) {
  if (std::ranges::find(states, PageState::removable) == states.end()) return 0;
  bool damaged = false;
  const std::vector<BlockNumber> parents =
      Descent(context, pages, [&](const Damage& /*damage*/) { damaged = true; }).go_to_leaves();
  if (damaged) return 0;
  EditGroup group(pages);
  std::uint32_t total = 0;
  for (const BlockNumber parent : parents) {
    while (!pages.interrupted()) {
      const std::uint32_t unlinked = unlink_some_children(context, pages, parent, states, group);
      if (unlinked == 0) break;
      total += unlinked;
    }
  }
  return total;
}

void verify_links(const Context& context, PageSource& pages, const DamageSink& report) {
  Descent descent(context, pages, report);
  descent.go_to_leaves();
  descent.read_leaves();
  for (const BlockNumber block : descent.pages_with_invalid_tuples()) {
    report(bad_link(block,
                    "a downlink is marked invalid, since a crash in a page split before "
                    "PostgreSQL 9.1; insertions below it fail"));
  }
}

}  // namespace pgpvac::index::gist
