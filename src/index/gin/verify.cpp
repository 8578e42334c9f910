#include "index/gin/verify.hpp"

#include <fmt/core.h>

#include "index/gin/leaves.hpp"
#include "index/gin/pending_list.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gin {
namespace {

struct Link {
  BlockNumber from;
  BlockNumber to;
};

class TreeVerifier {
 public:
  TreeVerifier(const TreeFormat& format, const Context& context, PageSource& pages)
      : format_(format), pages_(pages), visited_(context.end) {}

  // Checks one tree level by level, and throws Damage at its first fault.
  void verify(Link root, TreeKind kind) {
    for (std::vector<Link> level{root}; !level.empty();) level = verify_level(level, kind);
  }

  std::vector<Link> take_posting_roots() { return std::move(posting_roots_); }

 private:
  // The right links must lead through the pages that `downlinks` names, in that order. Only an
  // unfinished split may put another page between them. Returns the level's own downlinks.
  std::vector<Link> verify_level(const std::vector<Link>& downlinks, TreeKind kind) {
    std::vector<Link> below;
    std::optional<Role> level_role;
    std::size_t met = 0;
    BlockNumber left = kNoBlock;
    for (Link link = downlinks.front();;) {
      visited_.enter(link.from, link.to);
      const Role role = format_.read_page(pages_, link.to, page_);
      if ((role != kind.inner && role != kind.leaf) || role != level_role.value_or(role)) {
        throw bad_link(link.from, fmt::format("a link leads to block {}, which is no page of that "
                                              "tree and level",
                                              link.to.value));
      }
      level_role = role;
      if (met < downlinks.size() && link.to == downlinks[met].to) ++met;
      collect_links(link.to, role, below);

      const Siblings siblings = format_.siblings_of(page_.view());
      if (siblings.left.value_or(left) != left)
        throw bad_link(link.to, "the left link does not lead to the page before this one");
      left = link.to;
      const BlockNumber expected = met < downlinks.size() ? downlinks[met].to : kNoBlock;
      const bool mid_split = siblings.may_be_mid_split && siblings.right != kNoBlock;
      if (siblings.right != expected && !mid_split) {
        throw bad_link(link.to, fmt::format("the right link leads to block {}, but the next "
                                            "downlink to block {}",
                                            siblings.right.value, expected.value));
      }
      if (siblings.right == kNoBlock) return below;
      link = {link.to, siblings.right};
    }
  }

  void collect_links(BlockNumber block, Role role, std::vector<Link>& below) {
    if (role == Role::posting_leaf) return;
    try {
      if (role == Role::entry_leaf) {
        for (const BlockNumber root : posting_roots(page_.view())) {
          posting_roots_.push_back({block, root});
        }
        return;
      }
      std::vector<BlockNumber> children;
      format_.append_children(page_.view(), children);
      if (children.empty()) throw bad_link(block, "an inner page has no downlink");
      for (const BlockNumber child : children) below.push_back({block, child});
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }

  Page page_;
  const TreeFormat& format_;
  PageSource& pages_;
  VisitedPages visited_;
  std::vector<Link> posting_roots_;
};

template <typename Step>
void reporting(const DamageSink& report, Step step) {
  try {
    step();
  } catch (const Damage& damage) {
    report(damage);
  }
}

}  // namespace

void verify_links(const Context& context, PageSource& pages, const DamageSink& report) {
  reporting(report, [&] {
    Page page;
    read_pending_list(context, pages, read_meta(pages, page));
  });
  verify_trees(kGinTrees, context, pages, report);
}

void verify_trees(const TreeFormat& format, const Context& context, PageSource& pages,
                  const DamageSink& report) {
  TreeVerifier trees(format, context, pages);
  reporting(report, [&] { trees.verify({kMetaBlock, kRootBlock}, kEntryTree); });
  for (const Link root : trees.take_posting_roots()) {
    reporting(report, [&] { trees.verify(root, kPostingTree); });
  }
}

}  // namespace pgpvac::index::gin
