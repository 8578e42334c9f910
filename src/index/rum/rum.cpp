// Vacuuming and verifying a RUM index, which the extension does in rumvacuum.c.
//
// RUM descends from the GIN of PostgreSQL 9.3, and has the same entry tree and posting trees, but
// no pending list. Its lists differ: each TID comes with additional information, whose length only
// the catalogs give (layout.hpp). No key and no information is ever compared.
//
// In the first phase, all workers sweep the leaves of both kinds of tree in any order (leaves.cpp).
// One worker then unlinks the leaves that had only dead items (dead_leaves.cpp). In the second
// phase, one worker counts the pages and keys for the metapage.
#include "index/rum/rum.hpp"

#include "index/edit_group.hpp"
#include "index/gin/verify.hpp"
#include "index/rum/dead_leaves.hpp"
#include "index/rum/leaves.hpp"
#include "index/rum/rewriter.hpp"

namespace pgpvac::index::rum {
namespace {

// Stores the counts that rumvacuumcleanup() does.
void update_statistics(const Context& context, PageStore& pages,
                       std::span<const PageState> states) {
  Page page;
  const Meta old = read_meta(pages, page);
  Meta meta{.total_pages = context.end.value};
  for (BlockNumber block = kRootBlock; block < context.end; ++block) {
    if (pages.interrupted()) return;
    if (states[block.value] == PageState::reusable) continue;
    const Role role = read_page(pages, block, page);
    ++(role == Role::entry_inner || role == Role::entry_leaf ? meta.entry_pages
                                                             : meta.posting_pages);
    if (role == Role::entry_leaf) meta.entries += page.view().last_offset();
  }
  if (meta == old) return;
  store_meta(page, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

class RumVacuumer final : public Vacuumer {
 public:
  // Insertions make the statistics in the metapage stale, so there is work although no row is dead.
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    switch (role_of(block, page)) {
      case Role::entry_leaf:
        return sweep_entry_leaf(Layout(context), page, dead, edited);
      case Role::posting_leaf:
        return sweep_posting_leaf(Layout(context), page, dead, edited);
      case Role::posting_inner:
        return {PageState::above_leaves};
      case Role::unused:
      case Role::deleted:  // RUM records no XID, and reuses such a page at once
        return {PageState::reusable};
      default:
        return {};
    }
  }

  std::uint32_t remove_dead_pages(const Context& context, PageStore& pages, tidset::Reader& dead,
                                  std::span<PageState> states) const override {
    return remove_dead_leaves(context, pages, dead, states);
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    attempt([&] { update_statistics(context, pages, states); });
    return 0;
  }
};

class RumVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page page;
    read_meta(pages, page);
    read_page(pages, kRootBlock, page);
  }

  void list_entries(const Context& context, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    list_leaf(Layout(context), role_of(block, page), page, entries);
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    gin::verify_trees(tree_format(), context, pages, report);
  }
};

constexpr RumVerifier kVerifier;
constexpr RumVacuumer kVacuumer;
constexpr RumRewriter kRewriter;
constexpr AccessMethod kMethod{.library = "rum",
                               .symbol = "rumhandler",
                               .traits = {.uses_free_space_map = true,
                                          .reuses_pages_unannounced = true,
                                          .always_restructures = true,
                                          .leaves_pages_unlinked = true,
                                          .repacks = true,
                                          .removes_dead_pages = true},
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter,
                               .obstacle_in = obstacle_in};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::rum
