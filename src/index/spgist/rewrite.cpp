#include "index/spgist/rewrite.hpp"

#include "index/plain_items.hpp"
#include "index/spgist/plan.hpp"

namespace pgpvac::index::spgist {
namespace {

// The metapage holds the magic number, and eight pages that insertions try first. Those are only
// hints, which the server checks against the page, so they can stay.
constexpr std::size_t kMetaDataSize = 68;  // sizeof(SpGistMetaPageData), spgist_private.h

// A redirect serves only a scan that read a downlink before it changed. No scan has been in the new
// file, so it needs none.
constexpr std::optional<Xid> kNoRedirectStays;

void copy_leaf(PageView page, TidTranslator& tids, Page& into) {
  const Chains chains(page);
  std::array<Tid, kMaxIndexItems> old_tids;
  std::array<OffsetNumber, kMaxIndexItems> offsets;
  std::size_t count = 0;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const Tuple tuple(page, offset);
    if (!tuple.is_live()) continue;
    old_tids[count] = tuple.heap_tid();
    offsets[count++] = offset;
  }
  std::array<Tid, kMaxIndexItems> found;
  tids.translate({old_tids.data(), count}, found.data());
  std::array<Tid, kMaxIndexItems + 1> by_offset;
  for (std::size_t i = 0; i < count; ++i) by_offset[offsets[i]] = found[i];

  Plan plan(page, kNoRedirectStays);
  const auto is_dead = [&](OffsetNumber offset) {
    return TidTranslator::is_gone(by_offset[offset]);
  };
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (chains.is_head(offset)) plan.remove_from_chain(offset, chains, is_dead);
  }
  plan.drop_trailing_placeholders();
  plan.apply(into, by_offset);
}

void copy_inner(BlockNumber block, PageView page, Page& into) {
  expect_live_root(block, page);
  Plan plan(page, kNoRedirectStays);
  plan.drop_trailing_placeholders();
  plan.apply(into);
}

void copy_page(BlockNumber block, PageView page, TidTranslator& tids, Page& into) {
  switch (role_of(block, page)) {
    case Role::meta:
      return copy_data_page(page, kMetaDataSize, into);
    case Role::inner:
      return copy_inner(block, page, into);
    case Role::leaf:
      return copy_leaf(page, tids, into);
    case Role::root_leaf:
      return translate_items(page, Tuple::kTidAt, tids, into,
                             [page](OffsetNumber offset) { return root_leaf_tuple(page, offset); });
    case Role::unused:
      // The server initialises an empty page before it uses it, whatever its flags are.
      into.initialise(sizeof(Special));
      return store_special(into, Special{flag::kLeaf});
  }
}

}  // namespace

constexpr PageCopier kRewriter({.copy_page = copy_page});

}  // namespace pgpvac::index::spgist
