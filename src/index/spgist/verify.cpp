#include "index/spgist/verify.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "index/spgist/page.hpp"

namespace pgpvac::index::spgist {
namespace {

struct Link {
  Tid from;
  Tid to;
  bool in_nulls_tree = false;
};

// A tuple to which exactly one downlink must lead.
struct Target {
  Tid place;
  bool in_nulls_tree = false;
  bool linked = false;
};

Damage damage_at(Tid place, const std::string& message) {
  return {ProblemCode::index_structure, message, place.offset, place.block.value};
}

// Collects all links and all possible targets in one pass in block order, and then matches them in
// memory. Following the links instead would read a page for each.
class LinkVerifier {
 public:
  explicit LinkVerifier(const DamageSink& report) : report_(report) {}

  void gather(BlockNumber block, PageSource& pages) {
    try {
      Page page;
      pages.read(block, page);
      const Role role = role_of(block, page.view());
      if (role == Role::leaf) gather_leaf(block, page.view());
      if (role == Role::inner) gather_inner(block, page.view());
    } catch (const Damage& damage) {
      unreadable_.push_back(block);
      report_(damage.in_block(block.value));
    }
  }

  void match_links() {
    for (const Link& link : links_) {
      if (!std::ranges::binary_search(unreadable_, link.to.block)) follow(link);
    }
    if (!unreadable_.empty()) return;  // a missing link may be on a page that was not read
    for (const Target& target : targets_) {
      if (!target.linked) report_(damage_at(target.place, "no downlink leads to this tuple"));
    }
  }

 private:
  void gather_leaf(BlockNumber block, PageView page) {
    const bool nulls = load_special<Special>(page).has(flag::kNulls);
    const Chains chains(page);
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (chains.is_head(offset) || Tuple(page, offset).state() == TupleState::dead) {
        targets_.push_back({{block, offset}, nulls});
      }
    }
  }

  void gather_inner(BlockNumber block, PageView page) {
    const bool nulls = load_special<Special>(page).has(flag::kNulls);
    // Nothing links to a root's inner tuple, so it is given a link from itself.
    if (block <= kNullsRootBlock) links_.push_back({{block, 1}, {block, 1}, nulls});
    std::vector<Tid> downlinks;
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      const Tuple tuple(page, offset);
      if (!tuple.is_live()) continue;
      targets_.push_back({{block, offset}, nulls});
      downlinks.clear();
      tuple.append_downlinks(downlinks);
      for (const Tid to : downlinks) links_.push_back({{block, offset}, to, nulls});
    }
  }

  void follow(const Link& link) {
    const auto target = std::ranges::lower_bound(targets_, link.to, {}, &Target::place);
    const bool found = target != targets_.end() && target->place == link.to &&
                       target->in_nulls_tree == link.in_nulls_tree;
    if (found && !target->linked) {
      target->linked = true;
      return;
    }
    report_(damage_at(
        link.from,
        fmt::format("a downlink leads to ({},{}), {}", link.to.block.value, link.to.offset,
                    found ? "as another does" : "where no chain or inner tuple of its tree is")));
  }

  const DamageSink& report_;
  std::vector<Link> links_;
  std::vector<Target> targets_;          // sorted by place
  std::vector<BlockNumber> unreadable_;  // sorted
};

}  // namespace

void verify_links(const Context& context, PageSource& pages, const DamageSink& report) {
  LinkVerifier verifier(report);
  for (BlockNumber block = kRootBlock; block < context.end; ++block) verifier.gather(block, pages);
  verifier.match_links();
}

}  // namespace pgpvac::index::spgist
