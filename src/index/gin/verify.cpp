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
  TreeVerifier(const Context& context, PageSource& pages) : pages_(pages), visited_(context.end) {}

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
    for (Link link = downlinks.front();;) {
      visited_.enter(link.from, link.to);
      const Role role = read_page(pages_, link.to, page_);
      if ((role != kind.inner && role != kind.leaf) || role != level_role.value_or(role)) {
        throw bad_link(link.from, fmt::format("a link leads to block {}, which is no page of that "
                                              "tree and level",
                                              link.to.value));
      }
      level_role = role;
      if (met < downlinks.size() && link.to == downlinks[met].to) ++met;
      collect_links(link.to, role, below);

      const auto special = load_special<Special>(page_.view());
      const BlockNumber expected = met < downlinks.size() ? downlinks[met].to : kNoBlock;
      const bool mid_split = special.has(flag::kIncompleteSplit) && special.right != kNoBlock;
      if (special.right != expected && !mid_split) {
        throw bad_link(link.to, fmt::format("the right link leads to block {}, but the next "
                                            "downlink to block {}",
                                            special.right.value, expected.value));
      }
      if (special.right == kNoBlock) return below;
      link = {link.to, special.right};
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
      append_children(page_.view(), children);
      if (children.empty()) throw bad_link(block, "an inner page has no downlink");
      for (const BlockNumber child : children) below.push_back({block, child});
    } catch (const Damage& damage) {
      throw damage.in_block(block.value);
    }
  }

  Page page_;
  PageSource& pages_;
  VisitedPages visited_;
  std::vector<Link> posting_roots_;
};

}  // namespace

void verify_links(const Context& context, PageSource& pages, const DamageSink& report) {
  const auto reporting = [&](const auto& step) {
    try {
      step();
    } catch (const Damage& damage) {
      report(damage);
    }
  };
  reporting([&] {
    Page page;
    read_pending_list(context, pages, read_meta(pages, page));
  });
  TreeVerifier trees(context, pages);
  reporting([&] { trees.verify({kMetaBlock, kRootBlock}, kEntryTree); });
  for (const Link root : trees.take_posting_roots()) {
    reporting([&] { trees.verify(root, kPostingTree); });
  }
}

}  // namespace pgpvac::index::gin
