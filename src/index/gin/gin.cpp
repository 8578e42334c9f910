// Vacuuming and verifying a GIN index, which the server does in ginvacuum.c and ginfast.c. No key
// is compared, added or removed, so no step needs the operator class.
//
// GIN keeps heap TIDs in three places. The entry tree is a B-tree of keys, whose leaves hold a
// posting list of TIDs for each key. A key with too many TIDs points to a posting tree instead. New
// rows may first go to the pending list, which is unsorted.
//
// In the first phase, all workers sweep the leaves of both kinds of tree in any order (leaves.cpp).
// A list never grows by losing TIDs, so each leaf is edited alone, and any subset of these edits
// leaves a sound index. A row in the pending list can span pages, so one worker edits that list
// from head to tail (pending_list.cpp).
//
// In the second phase, one worker reads the pages in use. It unlinks the empty leaves of posting
// trees (posting_tree.cpp), updates the planner's statistics in the metapage, and frees the pending
// pages that are not on the list. The entry tree never loses a key or a page.
//
// Building the index anew is another matter; see rewriter.hpp.
#include "index/gin/gin.hpp"

#include <algorithm>

#include "index/gin/leaves.hpp"
#include "index/gin/pending_list.hpp"
#include "index/gin/posting_tree.hpp"
#include "index/gin/rewriter.hpp"
#include "index/gin/verify.hpp"
#include "index/plain_items.hpp"
#include "index/visited_pages.hpp"

namespace pgpvac::index::gin {
namespace {

// What the second phase learns from one pass in block order: the counts for the metapage
// (GinStatsData, gin.h), and the pages that it has to work on.
struct PageScan {
  std::uint32_t entry_pages = 0;
  std::uint32_t posting_pages = 0;
  std::uint64_t entries = 0;
  std::vector<BlockNumber> pending_pages;
  std::vector<BlockNumber> parents_of_removable;
};

// Throws Damage if a child has a second downlink, because unlinking the child would leave that one
// pointing to a deleted page.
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

// Returns nothing if the run is interrupted.
std::optional<PageScan> scan_pages(const Context& context, PageStore& pages,
                                   std::span<PageState> states) {
  PageScan scan;
  VisitedPages visited(context.end);
  Page page;
  for (BlockNumber block = kRootBlock; block < context.end; ++block) {
    if (pages.interrupted()) return {};
    if (states[block.value] == PageState::removable) ++scan.posting_pages;
    if (states[block.value] != PageState::in_use) continue;
    switch (read_page(pages, block, page)) {
      case Role::entry_leaf:
        scan.entries += page.view().last_offset();
        [[fallthrough]];
      case Role::entry_inner:
        ++scan.entry_pages;
        break;
      case Role::posting_inner:
        if (has_removable_child(block, page.view(), states, visited)) {
          scan.parents_of_removable.push_back(block);
        }
        [[fallthrough]];
      case Role::posting_leaf:
        ++scan.posting_pages;
        break;
      case Role::pending:
        scan.pending_pages.push_back(block);
        break;
      default:  // a pending page that sweep_pending_list() has freed since sweep() saw it
        states[block.value] = state_of_free_page(context, page.view());
    }
  }
  return scan;
}

// Stores the counts that the planner uses to estimate the cost of a scan, as ginUpdateStats() does.
void update_statistics(const Context& context, PageStore& pages, const PageScan& scan) {
  Page page;
  const Meta old = read_meta(pages, page);
  Meta meta = old;
  meta.total_pages = context.end.value;
  meta.entry_pages = scan.entry_pages;
  meta.posting_pages = scan.posting_pages;
  meta.entries = scan.entries;
  if (meta == old) return;
  store_meta(page, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

class GinVacuumer final : public Vacuumer {
 public:
  // Insertions make the statistics in the metapage stale, so there is work although no row is dead.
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
      if (std::optional<PageScan> scan = scan_pages(context, pages, states)) {
        for (const BlockNumber parent : scan->parents_of_removable) {
          unlinked += unlink_empty_children(context, pages, parent, states);
        }
        scan->posting_pages -= unlinked;
        if (!pages.interrupted()) update_statistics(context, pages, *scan);
        unlinked += free_orphaned_pending_pages(context, pages, scan->pending_pages, states);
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
    .repacks = true,
};
constexpr GinVerifier kVerifier;
constexpr GinVacuumer kVacuumer;
constexpr GinRewriter kRewriter;
constexpr AccessMethod kMethod{.symbol = "ginhandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::gin
