// Vacuuming and verifying a hash index, which the server does in hash.c and hashovfl.c. Each tuple
// stores its hash code, so no step needs the operator class.
//
// In the first phase, all workers sweep the pages in any order. Every primary and overflow page
// loses its dead tuples, and no tuple moves to another page, so any subset of these edits leaves a
// sound index. The sweep goes by block number and not by bucket, so it reaches both copies of a
// tuple in a bucket that is being split.
//
// In the second phase, one worker squeezes the buckets that have more pages than they need
// (squeezer.cpp), and then corrects the tuple count in the metapage. After every WAL record of a
// squeeze, each tuple is in its bucket exactly once, and the bitmap agrees with the chains.
#include "index/hash/hash.hpp"

#include <algorithm>

#include "index/hash/rewrite.hpp"
#include "index/hash/squeezer.hpp"
#include "index/plain_items.hpp"

namespace pgpvac::index::hash {
namespace {

// The server writes no WAL for version 2, and has no record in which tuples could move safely. The
// metapage stays untouched too: a standby may have an empty file for the index, and should go on
// refusing it. The server's next vacuum squeezes the buckets and corrects the count.
bool is_logged(const Context& context) {
  return context.version->hash_version() != kUnloggedVersion;
}

// Whether this page suggests that its bucket has more pages than it needs.
bool may_need_squeeze(const Special& special, std::size_t tuples) {
  return special.has(flag::kNeedsSplitCleanup) ||
         (special.next != kNoBlock && tuples < kTuplesPerPage) ||
         (special.type() == PageType::overflow && tuples == 0);
}

// The buckets of the pages that the sweep marked as removable, in rising order and each once. Those
// pages are marked as in use again.
std::vector<std::uint32_t> buckets_to_squeeze(PageSource& pages, std::span<PageState> states) {
  std::vector<std::uint32_t> buckets;
  Page page;
  for (BlockNumber block; block.value < states.size(); ++block) {
    if (states[block.value] != PageState::removable) continue;
    states[block.value] = PageState::in_use;
    pages.read(block, page);
    buckets.push_back(read_special(page.view()).bucket);
  }
  std::ranges::sort(buckets);
  buckets.erase(std::unique(buckets.begin(), buckets.end()), buckets.end());
  return buckets;
}

// The count matters because the server splits a bucket whenever it exceeds the fill factor times
// the number of buckets.
void set_tuple_count(const Context& context, PageStore& pages, std::uint64_t count) {
  Meta meta = read_meta(context, pages);
  if (meta.tuple_count == static_cast<double>(count)) return;
  meta.tuple_count = static_cast<double>(count);
  Page page;
  pages.read(kMetaBlock, page);
  store(page.data() + kPageHeaderSize, meta);
  pages.commit(full_page_images_record(), std::array{PageEdit{kMetaBlock, &page}});
}

// Throws Damage unless the bucket's chain is sound, and the bitmap has all its overflow pages in
// use.
void verify_bucket(PageSource& pages, const Meta& meta, std::uint32_t number) {
  const Bucket bucket = read_bucket(pages, meta, number);
  Page bitmap;
  for (const ChainLink& link : std::span(bucket.chain).subspan(1)) {
    const BitmapBit bit = meta.bit_of(link.block);
    try {
      pages.read(bit.block, bitmap);
      expect_in_use(bitmap.view(), bit, link.block);
    } catch (const Damage& damage) {
      throw damage.in_block(bit.block.value);
    }
  }
}

class HashVacuumer final : public Vacuumer {
 public:
  Sweep sweep(const Context& context, BlockNumber /*block*/, PageView page, tidset::Reader& dead,
              Page& edited) const override {
    Special special = read_special(page);
    if (!special.holds_tuples()) return {};
    Sweep sweep = sweep_index_tuples(page, dead, edited);
    if (is_logged(context) && may_need_squeeze(special, sweep.remaining))
      sweep.state = PageState::removable;
    if (sweep.record) {
      // A plain image is safe if a scan on a standby copies all matches of a page at once. It
      // checks each in the heap, as hash has no index-only scans.
      if (!context.version->hash_scans_read_whole_pages())
        sweep.record = cleanup_locked_image_record();
      special.flags &= ~flag::kHasDeadTuples;
      store_special(edited, special);
    }
    return sweep;
  }

  std::uint32_t restructure(const Context& context, PageStore& pages, std::span<PageState> states,
                            const Totals& totals) const override {
    if (!is_logged(context)) return 0;
    Squeezer squeezer(context, pages, states);
    for (const std::uint32_t bucket : buckets_to_squeeze(pages, states)) {
      if (pages.interrupted()) break;
      attempt([&] { squeezer.squeeze(bucket); });
    }
    set_tuple_count(context, pages, totals.remaining - squeezer.dropped_tuples());
    return squeezer.freed_pages();
  }
};

class HashVerifier final : public Verifier {
 public:
  void verify_identity(const Context& context, PageSource& pages) const override {
    read_meta(context, pages);
  }

  void list_entries(const Context& /*context*/, BlockNumber /*block*/, PageView page,
                    std::vector<Entry>& entries) const override {
    if (read_special(page).holds_tuples()) list_index_tuples(page, entries);
  }

  void verify_structure(const Context& context, PageSource& pages,
                        const DamageSink& report) const override {
    const auto guarded = [&](auto step) {
      try {
        step();
      } catch (const Damage& damage) {
        report(damage.in_block(kMetaBlock.value));
      }
    };
    guarded([&] {
      const Meta meta = read_meta(context, pages);
      for (std::uint32_t number = 0; number <= meta.max_bucket; ++number) {
        guarded([&] { verify_bucket(pages, meta, number); });
      }
    });
  }
};

constexpr Traits kTraits{
    .uses_free_space_map = false,  // bitmap pages record which overflow pages are free
    .counts_rows = true,
    .always_restructures = true,
    .indexes_every_row = false,  // a NULL has no entry, and a split leaves two
};
constexpr HashVerifier kVerifier;
constexpr HashVacuumer kVacuumer;
constexpr AccessMethod kMethod{.symbol = "hashhandler",
                               .traits = kTraits,
                               .verifier = &kVerifier,
                               .vacuumer = &kVacuumer,
                               .rewriter = &kRewriter};

}  // namespace

const AccessMethod& method() {
  return kMethod;
}

}  // namespace pgpvac::index::hash
