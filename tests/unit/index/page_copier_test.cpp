// The rewriters that keep an index's shape, and that of BRIN.
#include "index/brin/brin.hpp"
#include "index/gist/gist.hpp"
#include "index/spgist/spgist.hpp"
#include "index_checks.hpp"
#include "support/samples/brin.hpp"
#include "support/samples/gist.hpp"
#include "support/samples/hash.hpp"
#include "support/samples/rewriting.hpp"
#include "support/samples/spgist.hpp"

namespace pgpvac::index {
namespace {

// The rows that stay move to block 50 and later ones, a hundred to a page.
constexpr BlockNumber kFirstNewBlock{50};

Rewritten copied_without(const AccessMethod& method, MemoryStore& old, const std::set<Tid>& dead,
                         std::size_t workers = 1) {
  std::set<Tid> staying;
  for (const Tid tid : all_entries(method, old.context(), old)) {
    if (!dead.contains(tid)) staying.insert(tid);
  }
  const MovedRows rows(staying, 100, kFirstNewBlock.value);
  Rewritten result = rewrite_index(method, old.context(), old, {}, rows.map(), workers);
  CHECK(unsound_blocks(method, result.store).empty());
  return result;
}

Tid new_row(OffsetNumber rank) {
  return {kFirstNewBlock, rank};
}

bool same_bytes(const Page& page, const Page& expected) {
  return page.bytes == expected.bytes;
}

void mark_killed(Page& page, OffsetNumber offset) {
  const LinePointer old = page.view().line_pointer(offset);
  page.set_line_pointer(offset, LinePointer::make(LineState::dead, old.position(), old.length()));
}

Item with_tid(Item tuple, std::size_t position, Tid tid) {
  put(tuple, position, on_disk(tid));
  return tuple;
}

}  // namespace

TEST_CASE("a copied index is the same for any number of workers") {
  const std::uint32_t blocks = GENERATE(32U, 33U, 70U);
  const bool is_hash = GENERATE(false, true);
  const AccessMethod& method = is_hash ? hash::method() : gist::method();
  MemoryStore old = gist::tree(blocks);
  if (is_hash) old = hash::Table(hash::Blocks(blocks - 3, 2)).index;

  const Rewritten alone = copied_without(method, old, {{{4}, 1}});
  const Rewritten shared = copied_without(method, old, {{{4}, 1}}, 3);
  CHECK(alone.store.pages.size() == blocks);
  CHECK(alone.tasks == divide_up(blocks, kPagesPerTask));
  CHECK(alone.kept + 1 == all_entries(method, old.context(), old).size());
  CHECK(std::ranges::equal(alone.store.pages, shared.store.pages, same_bytes));
}

TEST_CASE("a rewrite names the block of a page that it cannot copy") {
  MemoryStore old = gist::tree(6);
  old.pages[4].set_line_pointer(2, LinePointer::make(LineState::normal, kPageSize - 8, 16));
  std::optional<std::uint32_t> block;
  try {
    rewrite_index(gist::method(), old.context(), old, {}, MovedRows({}, 1).map());
  } catch (const Damage& damage) {
    block = damage.block();
  }
  CHECK(block == 4);
}

namespace gist {

TEST_CASE("gist: a copied page has no NSN and no hints, and keeps its unfinished split") {
  MemoryStore old = tree(6);
  old.pages[1] = page_of(Special{88, {2}}, {downlink(3)});
  old.pages[3] = page_of(Special{77, {4}, flag::kLeaf | flag::kFollowRight | flag::kHasGarbage},
                         {tuple_of({{3}, 1}), tuple_of({{3}, 2})});
  mark_killed(old.pages[3], 2);
  for (Page& page : old.pages) page.set_lsn({99});
  const Rewritten result = copied_without(method(), old, {{{3}, 1}});

  Page inner = page_of(Special{0, {2}}, {downlink(3)});
  Page leaf = page_of(Special{0, {4}, flag::kLeaf | flag::kFollowRight}, {tuple_of(new_row(1))});
  inner.set_lsn({1});
  leaf.set_lsn({1});
  CHECK(same_bytes(result.store.pages[1], inner));
  CHECK(same_bytes(result.store.pages[3], leaf));
  CHECK((result.kept == 5 && result.removed == 1));
}

TEST_CASE("gist: deleted and blank pages are reusable in the copy") {
  MemoryStore old = tree(6);
  old.pages.resize(8);
  old.pages[6] = old.pages[5];
  mark_deleted(old.pages[6], {5000});
  MemoryStore copy = copied_without(method(), old, {}).store;

  const Swept swept = sweep_all(method(), copy.context(), copy, {});
  CHECK(swept.states[6] == PageState::reusable);
  CHECK(same_bytes(copy.pages[6], copy.pages[7]));
}

}  // namespace gist

namespace spgist {

TEST_CASE("spgist: copied chains keep their heads' offsets, and a root leaf closes its gaps") {
  MemoryStore old = tree();
  const Rewritten result = copied_without(method(), old, {row(1), row(2), row(5), row(10)});

  const auto moved = [](const Item& tuple, OffsetNumber rank) {
    return with_tid(tuple, Tuple::kTidAt, new_row(rank));
  };
  CHECK(same_bytes(result.store.pages[1], old.pages[1]));
  CHECK(same_bytes(result.store.pages[2],
                   page_of(Special{flag::kLeaf | flag::kNulls}, {moved(live(11), 3)})));
  CHECK(
      same_bytes(result.store.pages[3], leaf({moved(live(4, 6 | kHasNullMask), 1), kPlaceholder,
                                              kPlaceholder, kPlaceholder, kDead, moved(live(6), 2)},
                                             0, 3)));
  CHECK((result.kept == 3 && result.removed == 4));
}

TEST_CASE("spgist: a copy has no redirect, however young, and no blank page") {
  MemoryStore old = tree();
  old.pages[1] = page_of(Special{}, {inner({{3}, 2}, {{4}, 2})});
  old.pages[3] = leaf({redirect(2000), kDead, redirect(2000)}, 2);
  old.pages.push_back(page_of(Special{0, 1}, {redirect(2000), inner({}, {})}));
  old.pages.emplace_back();
  const MemoryStore copy = copied_without(method(), old, {}).store;

  CHECK(same_bytes(copy.pages[3], leaf({kPlaceholder, kDead}, 0, 1)));
  CHECK(same_bytes(copy.pages[4], page_of(Special{0, 0, 1}, {kPlaceholder, inner({}, {})})));
  CHECK(same_bytes(copy.pages[5], leaf({})));
}

TEST_CASE("spgist: a metapage from before PostgreSQL 11 gets its data out of the hole") {
  MemoryStore old = tree();
  old.pages[0].bytes[91] = std::byte{7};
  Page expected = old.pages[0];
  expected.set_lower(92);
  CHECK(same_bytes(copied_without(method(), old, {}).store.pages[0], expected));
}

}  // namespace spgist

namespace hash {

TEST_CASE("both copies of a tuple in a hash split get the same TID, and keep their flags") {
  const auto tuple = [](Tid tid, std::uint64_t hash, int flags = 0) {
    return pack(on_disk(tid), static_cast<std::uint16_t>(kTupleSize | flags), hash);
  };
  constexpr int kMovedBySplit = IndexTuple::kAmReservedBit;
  const Special splitting{{1}, kNoBlock, 0, 2 | flag::kBeingSplit | flag::kNeedsSplitCleanup};
  const Special filling{{1}, kNoBlock, 1, 2 | flag::kBeingPopulated};
  Special with_garbage = splitting;
  with_garbage.flags |= flag::kHasDeadTuples;
  MemoryStore old = Table({0}).index;
  old.pages[1] =
      page_of(with_garbage, {tuple({{9}, 1}, 0), tuple({{7}, 1}, 1), tuple({{8}, 1}, 3)});
  old.pages[2] =
      page_of(filling, {tuple({{7}, 1}, 1, kMovedBySplit), tuple({{8}, 1}, 3, kMovedBySplit)});
  mark_killed(old.pages[1], 1);
  const MemoryStore copy = copied_without(method(), old, {{{7}, 1}}).store;

  CHECK(
      same_bytes(copy.pages[1], page_of(splitting, {tuple(new_row(2), 0), tuple(new_row(1), 3)})));
  CHECK(same_bytes(copy.pages[2], page_of(filling, {tuple(new_row(1), 3, kMovedBySplit)})));
}

TEST_CASE("a copied hash index has the new count, its bitmap, and no blank page") {
  MemoryStore old = Table(Blocks(40, 3)).index;
  old.pages.emplace_back();
  const MemoryStore copy = copied_without(method(), old, {{{0}, 1}, {{3}, 1}}, 2).store;

  Page metapage = old.pages[0];
  store(metapage.data() + kPageHeaderSize + offsetof(Meta, tuple_count), 120.0);
  metapage.set_lower(kPageHeaderSize + sizeof(Meta));
  Page bitmap = old.pages[kBitmapBlock];
  bitmap.set_lower(kPageHeaderSize + 4096);
  CHECK(same_bytes(copy.pages[0], metapage));
  CHECK(same_bytes(copy.pages[kBitmapBlock], bitmap));
  CHECK(same_bytes(copy.pages.back(), page_of(Special{})));

  old.pages.back() = old.pages[0];
  CHECK_THROWS_AS(copied_without(method(), old, {}), Damage);
}

}  // namespace hash

namespace brin {

TEST_CASE("a rewritten BRIN index has the old parameters, and an empty range map") {
  MemoryStore old = summarised(5);
  const Rewritten result = copied_without(method(), old, {}, 2);

  Page metapage = page_of(Special{.type = PageType::meta});
  store(metapage.data() + kPageHeaderSize, std::array{0xA8109CFAU, 1U, 5U, 1U});
  metapage.set_lower(40);
  REQUIRE(result.store.pages.size() == 2);
  CHECK(same_bytes(result.store.pages[0], metapage));
  CHECK(same_bytes(result.store.pages[1], page_of(Special{.type = PageType::range_map})));

  old = summarised(0);
  CHECK_THROWS_AS(copied_without(method(), old, {}), Damage);
}

}  // namespace brin
}  // namespace pgpvac::index
