// Whole indexes of every kind, taken through a check, a rewrite and a vacuum.
#include "index/bloom/bloom.hpp"
#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/edit_group.hpp"
#include "index/gin/gin.hpp"
#include "index/gin/pending_list.hpp"
#include "index/gist/gist.hpp"
#include "index/hnsw/hnsw.hpp"
#include "index/ivfflat/ivfflat.hpp"
#include "index/spgist/spgist.hpp"
#include "support/samples/brin.hpp"
#include "support/samples/btree.hpp"
#include "support/samples/extension_indexes.hpp"
#include "support/samples/gin.hpp"
#include "support/samples/gist.hpp"
#include "support/samples/hash.hpp"
#include "support/samples/rewriting.hpp"
#include "support/samples/spgist.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {
namespace {

using namespace index;
using Tids = std::vector<Tid>;

// For HNSW: one for each vector type, and one that is not known.
constexpr std::array kDistanceFunctions{"vector_l2_squared_distance", "halfvec_l1_distance",
                                        "sparsevec_negative_inner_product", "jaccard_distance",
                                        "unknown"};

// Notes which blocks are read.
class WatchedPages final : public PageSource {
 public:
  explicit WatchedPages(PageSource& pages) : pages_(pages) {}

  void read(BlockNumber block, Page& into) override {
    pages_.read(block, into);
    seen_.insert(block);
  }
  const std::set<BlockNumber>& seen() const { return seen_; }

 private:
  PageSource& pages_;
  std::set<BlockNumber> seen_;
};

// The input is a mask that says which TIDs are dead, then the pages.
class IndexTrial {
 public:
  IndexTrial(const AccessMethod& method, Input& input)
      : method_(method), dead_mask_(input.number<std::uint32_t>()) {
    constexpr std::size_t kMostPages = 40;
    while (!input.at_end() && store_.pages.size() < kMostPages) {
      store_.pages.push_back(input.raw_page());
    }
    context_ = store_.context(input.version().major);
    context_.support_function = &distance_;
  }

  void run() {
    method_.verifier->verify_identity(context_, store_);
    if (method_.vacuumer != nullptr) method_.vacuumer->wants_cleanup(context_, store_);
    const std::optional<Damage> flaw = first_flaw();
    for (const Page& page : store_.pages) verify_page(page.view(), {}, false);
    const std::optional<Damage> refusal = rewrite(!flaw);
    if (method_.vacuumer != nullptr) vacuum(flaw);
    if (flaw) throw Damage(*flaw);
    if (refusal) throw Damage(*refusal);
  }

 private:
  // Leaves the old index as it is. Returns the Damage in which the rewrite ended, if it did.
  std::optional<Damage> rewrite(bool is_sound) {
    if (method_.rewriter == nullptr) return {};
    const Definition definition{.columns = {{8, 8}}, .key_columns = 1};
    constexpr OffsetNumber kRowsPerPage = 7;
    const MovedRows rows(staying_rows(), kRowsPerPage);
    try {
      Rewritten result = rewrite_index(method_, context_, store_, definition, rows.map(), 2);
      if (!is_sound) return {};
      const Tids most = translated(entries(), rows);
      const Tids least =
          method_.traits.leaves_pages_unlinked ? translated(reachable_entries(), rows) : most;
      must_accept([&] { expect_rewritten(result.store, least, most); });
      return {};
    } catch (const Damage& damage) {
      return damage;
    }
  }

  // A TID map grows with the number of blocks, so the rows in late blocks all count as dead.
  std::set<Tid> staying_rows() const {
    constexpr BlockNumber kTableEnd{64};
    std::set<Tid> staying;
    for (BlockNumber block; block < context_.end; ++block) {
      attempt([&] {
        for (const Tid tid : entries(block)) {
          if (tid.block < kTableEnd && is_possible(tid) && !is_chosen(tid)) staying.insert(tid);
        }
      });
    }
    return staying;
  }

  // The new TIDs of the rows that stay. They are sorted if the old ones are.
  static Tids translated(const Tids& old, const MovedRows& rows) {
    Tids found;
    for (const Tid tid : old) found.push_back(rows.map().find(tid));
    std::erase_if(found, TidTranslator::is_gone);
    return found;
  }

  Tids reachable_entries() {
    WatchedPages pages(store_);
    method_.verifier->verify_structure(context_, pages, [](const Damage& /*damage*/) {});
    Tids tids;
    for (const BlockNumber block : pages.seen()) {
      std::ranges::copy(entries(block), std::back_inserter(tids));
    }
    return sorted(tids);
  }

  void expect_rewritten(MemoryStore& result, const Tids& least, const Tids& most) const {
    const Context context = result.context(context_.version->major);
    for (const Page& page : result.pages) verify_page(page.view(), {}, false);
    method_.verifier->verify_identity(context, result);
    method_.verifier->verify_structure(context, result,
                                       [](const Damage& damage) { throw Damage(damage); });
    const Tids held = sorted(all_entries(method_, context, result));
    ensure(std::ranges::includes(held, least) && std::ranges::includes(most, held),
           "a rewritten index holds exactly the translated entries");
  }

  // `flaw` is what was wrong with the structure beforehand. If nothing was, no record may break it.
  void vacuum(const std::optional<Damage>& flaw) {
    choose_dead();
    const DeadTids dead(dead_);
    tidset::Reader reader = dead.reader();
    const Tids live = live_among(entries());

    Swept swept;
    for (BlockNumber block; block < context_.end; ++block) sweep(block, reader, swept);
    store_.after_record = [&] {
      const std::optional<Damage> now = flaw ? std::nullopt : first_flaw();
      if (now) must_accept([&] { throw Damage(*now); });
    };
    swept.totals.remaining +=
        method_.vacuumer->sweep_linked_pages(context_, store_, reader).remaining;
    const Tids obsolete = obsolete_entries();
    method_.vacuumer->restructure(context_, store_, swept.states, swept.totals);
    must_accept([&] { expect_entries(live, obsolete); });
  }

  std::optional<Damage> first_flaw() {
    std::optional<Damage> first;
    method_.verifier->verify_structure(context_, store_, [&](const Damage& damage) {
      ensure(damage.block().has_value(), "a flaw in the structure names its block");
      if (!first) first = damage;
    });
    return first;
  }

  // Both are sorted.
  Tids entries() const { return sorted(all_entries(method_, context_, store_)); }
  Tids entries(BlockNumber block) const {
    std::vector<Entry> found;
    method_.verifier->list_entries(context_, block, store_.pages[block.value].view(), found);
    Tids tids(found.size());
    std::ranges::transform(found, tids.begin(), &Entry::heap_tid);
    return sorted(tids);
  }

  static Tids sorted(Tids tids) {
    std::sort(tids.begin(), tids.end());
    return tids;
  }

  static bool is_possible(Tid tid) {
    return tid.block != kNoBlock && tid.offset >= 1 && tid.offset <= kMaxHeapOffset;
  }
  bool is_chosen(Tid tid) const {
    return (dead_mask_ >> (tid.block.value + tid.offset) % 31 & 1) != 0;
  }

  void choose_dead() {
    constexpr std::size_t kMostDead = 500;
    for (const Tid tid : entries()) {
      if (is_possible(tid) && is_chosen(tid) && dead_.size() < kMostDead) dead_.push_back(tid);
    }
  }

  Tids live_among(Tids tids) const {
    std::erase_if(tids,
                  [&](Tid tid) { return std::binary_search(dead_.begin(), dead_.end(), tid); });
    return tids;
  }

  bool is_pending(BlockNumber block) const {
    return &method_ == &gin::method() &&
           gin::role_of(block, store_.pages[block.value].view()) == gin::Role::pending;
  }

  void sweep(BlockNumber block, tidset::Reader& dead, Swept& swept) {
    Page& page = store_.pages[block.value];
    const Tids before = is_pending(block) ? Tids{} : entries(block);
    Page edited;
    edited.bytes.fill(std::byte{0xAA});
    const Sweep result = method_.vacuumer->sweep(context_, block, page.view(), dead, edited);
    if (result.record) page = edited;
    swept.states.push_back(result.state);
    swept.totals.remaining += result.remaining;

    must_accept([&] {
      verify_page(page.view(), block, false);
      const Tids after = is_pending(block) ? Tids{} : entries(block);
      ensure(after == live_among(before), "a swept page lists exactly its live entries");
      ensure(result.remaining == after.size() && result.removed == before.size() - after.size(),
             "a sweep counts what it did");
      ensure(result.state != PageState::reusable || after.empty(), "a reusable page is empty");
      ensure(!method_.vacuumer->sweep(context_, block, page.view(), dead, edited).record,
             "a second sweep has nothing to do");
    });
  }

  // What no scan finds, and a vacuum may so drop: the entries of pending pages that are on no
  // list, and those that a hash bucket keeps after its split.
  Tids obsolete_entries() {
    Tids tids;
    const auto add = [&](BlockNumber block) {
      for (const Tid tid : entries(block)) tids.push_back(tid);
    };
    if (&method_ == &gin::method()) {
      Page page;
      const auto listed = gin::read_pending_list(context_, store_, gin::read_meta(store_, page));
      for (BlockNumber block; block < context_.end; ++block) {
        if (is_pending(block) && std::ranges::count(listed, block) == 0) add(block);
      }
    } else if (&method_ == &hash::method()) {
      const hash::Meta meta = hash::read_meta(context_, store_);
      for (std::uint32_t number = 0; number <= meta.max_bucket; ++number) {
        attempt([&] {
          const hash::Bucket bucket = hash::read_bucket(store_, meta, number);
          if (!bucket.primary.has(hash::flag::kNeedsSplitCleanup)) return;
          for (const hash::ChainLink& link : bucket.chain) add(link.block);
        });
      }
    }
    return sorted(tids);
  }

  void expect_entries(const Tids& live, const Tids& obsolete) const {
    const Tids left = entries();
    Tids changed;
    std::ranges::set_symmetric_difference(live, left, std::back_inserter(changed));
    ensure(std::ranges::includes(obsolete, changed), "exactly the live entries are left");
  }

  const AccessMethod& method_;
  std::uint32_t dead_mask_;
  Handler distance_{"vector", kDistanceFunctions[dead_mask_ % kDistanceFunctions.size()]};
  MemoryStore store_;
  Context context_;
  Tids dead_;  // sorted
};

using Samples = std::vector<MemoryStore>;

Samples btrees() {
  using namespace btree;
  Tree lists(3, 3);
  lists.index.pages[3] =
      page_of(lists.node({3}).special(), {posting_list(2, tids_between(2, 7)), item(tid_of(8), 8),
                                          posting_list(9, tids_between(9, 11))});
  Tree mid_split(4, 4);
  mid_split.drop_downlink(5, 3);
  mid_split.edit_special(2, [](Special& special) { special.flags |= flag::kIncompleteSplit; });
  // A deletion that stopped after its first record leaves half-dead pages.
  Tree half_done(6, 6);
  MemoryStore after_first_record;
  half_done.index.after_record = [&] {
    if (after_first_record.pages.empty()) after_first_record.pages = half_done.index.pages;
  };
  sweep_and_restructure(method(), half_done.index.context(), half_done.index, tids_between(1, 5));
  return {Tree(8, 2).index, lists.index, mid_split.index, after_first_record};
}

Samples hashes() {
  using namespace hash;
  Table after_split({3, 2});
  after_split.fill(1, {{1}, {4}, 0, 2 | flag::kNeedsSplitCleanup}, {0, 1, 2, 3});
  return {Table({3, 0, 2, 1}).index, after_split.index, Table({300, 1, 200}).index};
}

Samples gins() {
  using namespace gin;
  MemoryStore leaves = leaves_of_every_form({});
  leaves.pages.push_back(leaves.pages[1]);
  leaves.pages[1] = page_of(Special{}, {tuple_of({{4}, 0})});
  return {posting_tree(5), pending_list(), leaves};
}

Samples spgists() {
  using namespace spgist;
  MemoryStore redirects = tree();
  redirects.pages.push_back(leaf({redirect(1000), redirect(998), kPlaceholder}, 2, 1));
  return {redirects};
}

// A sweep alone leaves hollow elements in the graph.
Samples graphs() {
  MemoryStore hollowed = hnsw::line(5);
  sweep_all(hnsw::method(), hollowed.context(), hollowed, rows_between(0, 13));
  return {hnsw::line(2), hollowed};
}

// The samples are in the newest version of their method. This puts a metapage into the major's own.
void set_version(const AccessMethod& method, const Version& version, Page& metapage) {
  std::byte* const contents = metapage.data() + kPageHeaderSize;
  if (&method == &btree::method())
    store(contents + offsetof(btree::Meta, version), version.newest_btree_version());
  if (&method == &hash::method() && version.hash_version() == hash::kUnloggedVersion) {
    constexpr std::size_t kOldPhases = 32;
    auto meta = load<hash::Meta>(contents);
    meta.version = hash::kUnloggedVersion;
    meta.spares[kOldPhases] = meta.bitmap_blocks[0];
    store(contents, meta);
  }
}

Parser parser(const char* name, const AccessMethod& method, const Samples& samples) {
  const auto seeds_for = [&method, samples](const Version& version) {
    std::vector<Item> seeds;
    for (MemoryStore sample : samples) {
      set_version(method, version, sample.pages[0]);
      for (const std::uint32_t dead : {0x7FFFFFFFU, 0x5A5A5A6CU})
        seeds.push_back(pack(dead, spelled(sample.pages)));
    }
    return seeds;
  };
  return {name, [&method](Input& input) { IndexTrial(method, input).run(); }, seeds_for};
}

}  // namespace

std::vector<Parser> parsers() {
  return {parser("btree", btree::method(), btrees()),
          parser("hash", hash::method(), hashes()),
          parser("gin", gin::method(), gins()),
          parser("gist", gist::method(), {gist::tree(8)}),
          parser("spgist", spgist::method(), spgists()),
          parser("brin", brin::method(), {brin::summarised(128)}),
          parser("bloom", bloom::method(), {bloom::sample()}),
          parser("ivfflat", ivfflat::method(), {ivfflat::sample()}),
          parser("hnsw", hnsw::method(), graphs())};
}

}  // namespace pgpvac::fuzz
