#include "index/gist/rewrite.hpp"

#include "index/gist/page.hpp"
#include "index/plain_items.hpp"

namespace pgpvac::index::gist {
namespace {

// A page's LSN must not be zero, or scans would not follow the right link of an unfinished split.
// This one precedes every real LSN, and every fake one that the server gives to an unlogged index.
constexpr Lsn kBuildLsn{1};  // GistBuildLSN, gist.h

// No scan has been in the new file, so its deleted pages may be reused at once.
constexpr FullXid kDeletedLongAgo{3};  // FirstNormalTransactionId, transam.h

void copy_page(BlockNumber block, PageView page, TidTranslator& tids, Page& into) {
  const Role role = role_of(block, page);
  if (role == Role::unused || role == Role::deleted) {
    into.initialise(sizeof(Special));
    store_special(into, Special{.flags = flag::kLeaf});
    mark_deleted(into, kDeletedLongAgo);
    return;
  }
  if (role == Role::leaf) {
    translate_index_tuples(page, tids, into);
  } else {
    into.copy_from(page);
    zero_hole(into);
  }
  // The server takes an NSN above the parent's LSN for a split that happened after it read the
  // parent. A scan would then read the right sibling twice, and an insertion would retry for ever.
  // Zero is above no LSN. An unfinished split is found by kFollowRight, which stays.
  auto special = load_special<Special>(page);
  special.nsn = 0;
  special.flags &= ~(flag::kTuplesDeleted | flag::kHasGarbage);
  store_special(into, special);
}

}  // namespace

constexpr PageCopier kRewriter({.copy_page = copy_page, .unlogged_lsn = kBuildLsn});

}  // namespace pgpvac::index::gist
