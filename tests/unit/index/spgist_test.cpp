#include "index/spgist/spgist.hpp"

#include "index/spgist/page.hpp"
#include "index_checks.hpp"
#include "support/samples/spgist.hpp"

namespace pgpvac::index::spgist {

TEST_CASE("spgist: chains keep their heads' offsets") {
  MemoryStore store = tree();
  std::vector<Tid> dead;
  Page expected;
  SECTION("the first survivor moves to the head, with its flags") {
    dead = {row(1), row(2)};
    expected = leaf(
        {live(4, 6 | kHasNullMask), kPlaceholder, kPlaceholder, kPlaceholder, live(5), live(6)}, 0,
        3);
  }
  SECTION("an empty chain leaves a dead tuple, and trailing placeholders go") {
    dead = {row(4), row(5), row(6)};
    expected = leaf({live(1, 2), live(2), kPlaceholder, kPlaceholder, kDead}, 0, 2);
  }
  const Vacuumed result = vacuum(method(), store, dead);
  CHECK((store.pages[3].bytes == expected.bytes));
  CHECK(result.totals.removed == dead.size());
  CHECK(result.totals.remaining == 7 - dead.size());
  CHECK(unsound_blocks(method(), store).empty());
}

TEST_CASE("spgist: a root leaf closes its gaps, and is never free") {
  MemoryStore store = tree();
  vacuum(method(), store, {row(10)});
  CHECK((store.pages[2].bytes == page_of(Special{flag::kLeaf | flag::kNulls}, {live(11)}).bytes));
  CHECK(vacuum(method(), store, {row(11)}).states[2] == PageState::in_use);
}

TEST_CASE("spgist: redirects go past the horizon, in a record that cancels their readers") {
  const int major = GENERATE(15, 16);
  const uint16_t flags = GENERATE(uint16_t{0}, flag::kLeaf);
  const Page page =
      page_of(Special{flags, 4}, {redirect(999), redirect(1000), redirect(0), redirect(998)});
  const DeadTids none({});
  tidset::Reader reader = none.reader();
  Context context = tree().context(major);
  Page edited;
  const Sweep sweep = method().vacuumer->sweep(context, {3}, page.view(), reader, edited);

  CHECK((edited.bytes == page_of(Special{flags, 1, 1}, {kPlaceholder, redirect(1000)}).bytes));
  CHECK(sweep.state == PageState::in_use);
  const WalRecordSpec record = sweep.record.value_or(WalRecordSpec{});
  CHECK((record.type() == RecordType{ResourceManager::spgist, 0x80}));
  Item data = pack(uint32_t{0}, uint32_t{999});
  if (major == 16) data.resize(10);
  CHECK(std::ranges::equal(record.main_data(), data));

  context.horizon = {1001};
  CHECK(method().vacuumer->sweep(context, {3}, page.view(), reader, edited).state ==
        PageState::reusable);
  CHECK((edited.bytes == page_of(Special{flags}).bytes));
}

TEST_CASE("spgist: bad chains and roots are damage") {
  MemoryStore store = tree();
  SECTION("a circle") {
    store.pages[3] = leaf({live(1), live(2, 3), live(3, 2)});
  }
  SECTION("chains that meet") {
    store.pages[3] = leaf({live(1, 3), live(2, 3), live(3)});
  }
  SECTION("a link to a stub") {
    store.pages[3] = leaf({live(1, 2), kDead});
  }
  SECTION("a link past the end") {
    store.pages[3] = leaf({live(1, 9000)});
  }
  SECTION("a chain in a root leaf") {
    store.pages[1] = leaf({live(1, 2), live(2)});
  }
  SECTION("a stub in a root leaf") {
    store.pages[1] = leaf({kDead});
  }
  SECTION("an inner root without its tuple") {
    store.pages[1] = page_of(Special{}, {kPlaceholder});
  }
  SECTION("no magic number") {
    store.pages[0] = page_of(Special{flag::kMeta});
  }
  CHECK_THROWS_AS(vacuum(method(), store, {}), Damage);
}

TEST_CASE("spgist: downlinks and chains must pair off") {
  MemoryStore store = tree();
  // Into a chain's middle, to a placeholder, twice to a chain, past the end, back to the root.
  const Tid target = GENERATE(Tid{{3}, 2}, Tid{{3}, 3}, Tid{{3}, 1}, Tid{{9}, 1}, Tid{{1}, 1});
  store.pages[1] = page_of(Special{}, {inner({{3}, 1}, target)});
  CHECK(unsound_blocks(method(), store) == std::vector<uint32_t>{1, 3});
}

TEST_CASE("spgist: mutated pages") {
  survives_mutations(method(), tree(), {row(1), row(5), row(6), row(10)});
}

}  // namespace pgpvac::index::spgist
