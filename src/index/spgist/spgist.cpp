#include "index/spgist/spgist.hpp"

#include "index/plain_items.hpp"
#include "index/spgist/sweep.hpp"
#include "index/spgist/verify.hpp"

namespace pgpvac::index::spgist {
namespace {

Sweep sweep_root_leaf(PageView page, tidset::Reader& dead, Page& edited) {
  return sweep_items(page, dead, edited, [page](OffsetNumber offset) {
    const Tuple tuple(page, offset);
    if (!tuple.is_live() || tuple.next() != 0) {
      throw Damage(ProblemCode::index_page, "a root leaf's tuple is chained or not live", offset);
    }
    return tuple.heap_tid();
  });
}

class SpGistVacuumer final : public Vacuumer {
 public:
  // Insertions alone leave redirects behind.
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    const Role role = role_of(block, page);
    if (role == Role::meta) return {};
    if (role == Role::unused) return {PageState::reusable};
    if (role == Role::root_leaf) return sweep_root_leaf(page, dead, edited);
    if (block <= kNullsRootBlock && !Tuple(page, 1).is_live()) {
      throw Damage(ProblemCode::index_page, "the root's inner tuple is not live", 1);
    }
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

constexpr Traits kTraits{.uses_free_space_map = true, .counts_rows = true};
constexpr SpGistVerifier kVerifier;
constexpr SpGistVacuumer kVacuumer;
constexpr AccessMethod kMethod{
    .symbol = "spghandler", .traits = kTraits, .verifier = &kVerifier, .vacuumer = &kVacuumer};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::spgist
