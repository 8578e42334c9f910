// Vacuuming and verifying a GiST index, which the server does in gistvacuum.c. No key is compared
// or recomputed, so no step needs the operator class.
//
// In the first phase, all workers sweep the pages in any order, and each leaf loses its dead
// tuples. The keys in the inner pages stay, and still cover whatever is left below them, so any
// subset of these edits leaves a sound index.
//
// In the second phase, one worker reads the inner pages from the root down and, if they form a
// tree, unlinks the empty leaves (tree.cpp). A leaf is marked as deleted in the same WAL record
// that removes its downlink. Every inner page keeps at least one child, and no inner page is
// deleted.
#include "index/gist/gist.hpp"

#include <algorithm>

#include "index/gist/rewrite.hpp"
#include "index/gist/tree.hpp"
#include "index/plain_items.hpp"

namespace pgpvac::index::gist {
namespace {

Sweep sweep_leaf(BlockNumber block, PageView page, tidset::Reader& dead, Page& edited) {
  Sweep sweep = sweep_index_tuples(page, dead, edited);
  if (sweep.record) add_flag(edited, flag::kTuplesDeleted);
  const PageView swept = sweep.record ? edited.view() : page;
  if (may_be_deleted(block, swept)) sweep.state = PageState::removable;
  return sweep;
}

class GistVacuumer final : public Vacuumer {
 public:
  // GiST has no metapage that could say whether deleted pages wait to be made reusable, so only a
  // sweep can find out.
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    const Role role = role_of(block, page);
    if (role == Role::leaf) return sweep_leaf(block, page, dead, edited);
    if (role == Role::inner) return {};
    const bool passed = deletion_xid(page) < context.next_xid.widen(context.horizon);
    return {passed ? PageState::reusable : PageState::deleted};
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    // A scan of an older major would take a deleted page for a leaf.
    const std::uint32_t unlinked =
        context.version->deletes_gist_pages() ? unlink_empty_leaves(context, pages, states) : 0;
    std::ranges::replace(states, PageState::removable, PageState::in_use);
    return unlinked;
  }
};

class GistVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page root;
    pages.read(kRootBlock, root);
    role_of(kRootBlock, root.view());
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    if (role_of(block, page) == Role::leaf) list_index_tuples(page, entries);
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    verify_links(context, pages, report);
  }
};

constexpr Traits kTraits{
    .uses_free_space_map = true, .counts_rows = true, .indexes_every_row = true};
constexpr GistVerifier kVerifier;
constexpr GistVacuumer kVacuumer;
constexpr AccessMethod kMethod{.symbol = "gisthandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::gist
