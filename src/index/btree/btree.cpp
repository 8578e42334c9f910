// Vacuuming and verifying a btree, which the server does in nbtree.c and nbtpage.c. No step
// compares keys, so none needs the operator class.
//
// In the first phase, all workers sweep the pages in any order. A leaf loses its dead entries
// (leaf.cpp), and no entry moves to another page, so any subset of these edits leaves a sound
// index. The server is stopped and no page can split, so one visit to each page reaches every
// entry. The sweep also adds up a hash of every link (structure.hpp), which shows without a second
// reading whether the pages still form a tree.
//
// In the second phase, all workers take the parents of leaves, and then one walks down from the
// root to find the empty leaves and subtrees that are left (deletion.cpp). These are deleted in the
// same two stages as the server (unlinker.cpp): a leaf first loses its downlink and becomes
// half-dead, and is then unlinked from its siblings. After every WAL record the tree is one that
// the server can search, and in which its own VACUUM can finish the deletion. At the end the
// metapage is brought up to date (meta.cpp).
#include "index/btree/btree.hpp"

#include <fmt/core.h>

#include "index/btree/deletion.hpp"
#include "index/btree/leaf.hpp"
#include "index/btree/loader.hpp"
#include "index/btree/meta.hpp"
#include "index/btree/structure.hpp"

namespace pgpvac::index::btree {
namespace {

class BtreeVacuumer final : public Vacuumer {
 public:
  bool wants_cleanup(const Context& context, PageSource& pages) const override {
    Page page;
    return needs_cleanup(context, read_meta(pages, page));
  }

  Sweep sweep(const Context& context, BlockNumber block, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    if (block == kMetaBlock) return {.link_sum = link_sum_of_metapage(page)};
    if (page.is_new()) return {PageState::reusable};
    const Node node(page);
    if (node.has(flag::kDeleted)) {
      return {node.is_reusable(context) ? PageState::reusable : PageState::deleted};
    }
    Sweep sweep = node.has(flag::kLeaf) ? sweep_leaf(node, dead, edited) : Sweep{};
    if (node.level() == 1) sweep.state = PageState::above_leaves;
    sweep.link_sum = link_sum(block, node);
    return sweep;
  }

  std::uint32_t unlink_leaves(const Context& context, PageStore& pages, std::span<PageState> states,
                              BlockRange parents) const override {
    return delete_inner_leaves(context, pages, states, parents);
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& /*totals*/) const override {
    const std::uint32_t unlinked = delete_empty_pages(context, pages, states);
    update_meta(context, pages, states);
    return unlinked;
  }
};

class BtreeVerifier final : public Verifier {
 public:
  void verify_identity(const Context& context, PageSource& pages) const override {
    Page page;
    if (const Meta meta = read_meta(pages, page);
        meta.version > context.version->newest_btree_version()) {
      throw Damage(
          ProblemCode::index_page,
          fmt::format("PostgreSQL {} has no btree version {}", context.version->name, meta.version),
          {}, kMetaBlock.value);
    }
  }

  void list_entries(const Context& /*context*/, BlockNumber block, PageView page,
                    std::vector<Entry>& entries) const override {
    if (block == kMetaBlock || page.is_new()) return;
    const Node node(page);
    if (node.has(flag::kLeaf) && !node.has(flag::kDeleted)) list_leaf_entries(node, entries);
  }

  Bytes key_of(PageView page, const Entry& entry) const override {
    return IndexTuple(page, entry.offset).from_first_value();
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    verify_tree(context, pages, report);
  }
};

class BtreeRewriter final : public Rewriter {
 public:
  std::size_t state_bytes() const override { return loader_state_bytes(); }

  std::unique_ptr<workers::StagedWork> start(const Load& load) const override {
    return make_loader(load);
  }

  std::uint64_t link_sum(BlockNumber block, PageView page) const override {
    if (block == kMetaBlock) return link_sum_of_metapage(page);
    if (page.is_new()) return 0;
    const Node node(page);
    return node.has(flag::kDeleted) ? 0 : btree::link_sum(block, node);
  }
};

constexpr Traits kTraits{
    .uses_free_space_map = true,
    .counts_rows = true,
    .always_restructures = true,
    .sums_links = true,
    .repacks = true,
    .indexes_every_row = true,
    .shares_unlinking = true,
};
constexpr BtreeVerifier kVerifier;
constexpr BtreeVacuumer kVacuumer;
constexpr BtreeRewriter kRewriter;
constexpr AccessMethod kMethod{.symbol = "bthandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::btree
