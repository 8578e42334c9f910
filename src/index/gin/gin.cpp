#include "index/gin/gin.hpp"

#include <algorithm>

#include "index/gin/leaves.hpp"
#include "index/gin/pending_list.hpp"
#include "index/gin/posting_tree.hpp"
#include "index/gin/verify.hpp"
#include "index/plain_items.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gin {
namespace {

// What one pass in block order finds.
struct Census {
  std::uint32_t entry_pages = 0;
  std::uint32_t posting_pages = 0;
  std::uint64_t entries = 0;
  std::vector<BlockNumber> pending_pages;
  std::vector<BlockNumber> parents_of_removable;
};

// Damage if a child has a second downlink, which its removal would leave dangling.
bool has_removable_child(BlockNumber block, PageView page, std::span<const PageState> states,
                         VisitedPages& visited) {
  std::vector<BlockNumber> children;
  append_children(page, children);
  bool found = false;
  for (const BlockNumber child : children) {
    visited.enter(block, child);
    found = found || states[child.value] == PageState::removable;
  }
  return found;
}

// Empty if interrupted.
std::optional<Census> take_census(const Context& context, PageStore& pages,
                                  std::span<PageState> states) {
  Census census;
  VisitedPages visited(context.end);
  Page page;
  for (BlockNumber block = kRootBlock; block < context.end; ++block) {
    if (pages.interrupted()) return {};
    if (states[block.value] == PageState::removable) ++census.posting_pages;
    if (states[block.value] != PageState::in_use) continue;
    switch (read_page(pages, block, page)) {
      case Role::entry_leaf:
        census.entries += page.view().last_offset();
        [[fallthrough]];
      case Role::entry_inner:
        ++census.entry_pages;
        break;
      case Role::posting_inner:
        if (has_removable_child(block, page.view(), states, visited)) {
          census.parents_of_removable.push_back(block);
        }
        [[fallthrough]];
      case Role::posting_leaf:
        ++census.posting_pages;
        break;
      case Role::pending:
        census.pending_pages.push_back(block);
        break;
      default:  // it has left the pending list since it was swept
        states[block.value] = state_of_free_page(context, page.view());
    }
  }
  return census;
}

// The planner's numbers.
void update_statistics(const Context& context, PageStore& pages, const Census& census) {
  Page page;
  const Meta old = read_meta(pages, page);
  Meta meta = old;
  meta.total_pages = context.end.value;
  meta.entry_pages = census.entry_pages;
  meta.posting_pages = census.posting_pages;
  meta.entries = census.entries;
  if (meta == old) return;
  store_meta(page, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

class GinVacuumer final : public Vacuumer {
 public:
  bool wants_cleanup(const Context& /*context*/, PageSource& /*pages*/) const override {
    return true;
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    const Role role = role_of(block, page);
    if (role == Role::entry_leaf || role == Role::posting_leaf) {
      return sweep_leaf(role, page, dead, edited);
    }
    if (role == Role::unused || role == Role::deleted) return {state_of_free_page(context, page)};
    return {};
  }

  Totals sweep_linked_pages(const Context& context, PageStore& pages,
                            tidset::Reader& dead) const override {
    return sweep_pending_list(context, pages, dead);
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    std::uint32_t unlinked = 0;
    try {
      if (std::optional<Census> census = take_census(context, pages, states)) {
        for (const BlockNumber parent : census->parents_of_removable) {
          unlinked += unlink_empty_children(context, pages, parent, states);
        }
        census->posting_pages -= unlinked;
        if (!pages.interrupted()) update_statistics(context, pages, *census);
        unlinked += free_stray_pending_pages(context, pages, census->pending_pages, states);
      }
    } catch (const Damage&) {
      // What stays undone costs only space, and verify_structure() names the cause.
    }
    std::ranges::replace(states, PageState::removable, PageState::in_use);
    return unlinked;
  }
};

class GinVerifier final : public Verifier {
 public:
  void verify_identity(const Context& /*context*/, PageSource& pages) const override {
    Page page;
    read_meta(pages, page);
    read_page(pages, kRootBlock, page);
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    const Role role = role_of(block, page);
    if (role == Role::entry_leaf || role == Role::posting_leaf) list_leaf(role, page, entries);
    if (role == Role::pending) list_index_tuples(page, entries);
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    verify_links(context, pages, report);
  }
};

constexpr Traits kTraits{
    .uses_free_space_map = true,
    .counts_rows = false,  // a row has one TID for each of its keys
    .reuses_pages_unannounced = true,
    .always_restructures = true,
    .leaves_pages_unlinked = true,
};
constexpr GinVerifier kVerifier;
constexpr GinVacuumer kVacuumer;
constexpr AccessMethod kMethod{
    .symbol = "ginhandler", .traits = kTraits, .verifier = &kVerifier, .vacuumer = &kVacuumer};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::gin
