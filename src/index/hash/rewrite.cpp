#include "index/hash/rewrite.hpp"

#include "index/hash/layout.hpp"
#include "index/plain_items.hpp"

namespace pgpvac::index::hash {
namespace {

// The flags of a split stay, on pages and on tuples. The server finishes a split by copying the
// tuples whose TIDs the new bucket lacks, which still works, as both copies get the same new TID.
void copy_page(BlockNumber /*block*/, PageView page, TidTranslator& tids, Page& into) {
  Special special = read_special(page);
  switch (special.type()) {
    case PageType::primary:
    case PageType::overflow:
      translate_index_tuples(page, tids, into);
      special.flags &= ~flag::kHasDeadTuples;
      store_special(into, special);
      return;
    case PageType::bitmap:
      copy_data_page(page, kBitmapBytes, into);
      return;
    case PageType::unused:
      // This is a freed overflow page, or the blank place of a future bucket. The server
      // initialises either before it uses it.
      into.initialise(sizeof(Special));
      store_special(into, Special{});
      return;
    case PageType::meta:
      throw Damage(ProblemCode::index_page, "the hash index has a second metapage");
  }
}

// The server splits a bucket whenever the count exceeds the fill factor times the number of
// buckets, so the old count would make the index grow too early.
void copy_metapage(PageView page, std::uint64_t entries, BlockNumber /*end*/, Page& into) {
  copy_data_page(page, sizeof(Meta), into);
  store(into.data() + kPageHeaderSize + offsetof(Meta, tuple_count), static_cast<double>(entries));
}

}  // namespace

constexpr PageCopier kRewriter({.copy_page = copy_page, .copy_metapage_last = copy_metapage});

}  // namespace pgpvac::index::hash
