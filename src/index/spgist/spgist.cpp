// Vacuuming and verifying an SP-GiST index, which the server does in spgvacuum.c. No step looks at
// a key, so none needs the operator class.
//
// All work is done in the first phase, in which the workers sweep the pages in any order. A
// downlink names a block and an offset, and leads to an inner tuple or to the head of a chain of
// leaf tuples on one page. The sweep keeps every such offset valid (plan.hpp), so it never has to
// edit a parent, and any subset of its edits leaves a sound index. It also turns redirect tuples
// that no scan can need into placeholders, and drops the placeholders at the end of a page.
//
// A page that loses all its tuples is reusable at once, because no link can lead to it. So the
// second phase has nothing to unlink.
#include "index/spgist/spgist.hpp"

#include "index/plain_items.hpp"
#include "index/spgist/rewrite.hpp"
#include "index/spgist/sweep.hpp"
#include "index/spgist/verify.hpp"

namespace pgpvac::index::spgist {
namespace {

// No link leads to the tuples of a root that is still a leaf, so they are free to change offsets.
Sweep sweep_root_leaf(PageView page, tidset::Reader& dead, Page& edited) {
  return sweep_items(page, dead, edited, [page](OffsetNumber offset) {
    return root_leaf_tuple(page, offset).heap_tid();
  });
}

class SpGistVacuumer final : public Vacuumer {
 public:
  // Insertions leave redirect tuples behind, so there may be work although no row is dead.
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    const Role role = role_of(block, page);
    if (role == Role::meta) return {};
    if (role == Role::unused) return {PageState::reusable};
    if (role == Role::root_leaf) return sweep_root_leaf(page, dead, edited);
    expect_live_root(block, page);
    return sweep_keeping_offsets(context, role, page, dead, edited);
  }

  // No link leads to an empty page, so there is nothing to unlink.
  std::uint32_t restructure(const Context& /*context*/, PageStore& /*pages*/,
                            std::span<PageState> /*states*/,
                            const Totals& /*totals*/) const override {
    return 0;
  }
};

class SpGistVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page page;
    for (const BlockNumber block : {kMetaBlock, kRootBlock, kNullsRootBlock}) {
      pages.read(block, page);
      role_of(block, page.view());
    }
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    const Role role = role_of(block, page);
    if (role != Role::leaf && role != Role::root_leaf) return;
    const Chains chains(page);
    for (OffsetNumber head = 1; head <= page.last_offset(); ++head) {
      if (!chains.is_head(head)) continue;
      for (OffsetNumber offset = head; offset != 0; offset = chains.next(offset)) {
        entries.push_back({Tuple(page, offset).heap_tid(), offset});
      }
    }
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    verify_links(context, pages, report);
  }
};

constexpr Traits kTraits{
    .uses_free_space_map = true, .counts_rows = true, .indexes_every_row = true};
constexpr SpGistVerifier kVerifier;
constexpr SpGistVacuumer kVacuumer;
constexpr AccessMethod kMethod{.symbol = "spghandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::spgist
