#include "index/gin/gin.hpp"

#include "index/gin/page.hpp"
#include "index/gin/posting_list.hpp"
#include "index_checks.hpp"
#include "support/samples/gin.hpp"

namespace pgpvac::index::gin {
namespace {

using Blocks = std::vector<std::uint32_t>;

Meta meta_of(MemoryStore& store) {
  Page page;
  return read_meta(store, page);
}

Special special_of(const MemoryStore& store, std::size_t block) {
  return load_special<Special>(store.pages.at(block).view());
}

void change(MemoryStore& store, std::size_t block, const std::function<void(Special&)>& edit) {
  Special special = special_of(store, block);
  edit(special);
  store_special(store.pages[block], special);
}

// What the server's scan of the pending list sees. It fails on a row that lacks its end.
Tids scan_pending(MemoryStore& store) {
  Tids tids;
  bool row_is_open = false;
  for (BlockNumber block = meta_of(store).pending_head; block != kNoBlock;) {
    const PageView page = store.pages.at(block.value).view();
    const Special special = special_of(store, block.value);
    REQUIRE((special.has(flag::kList) && page.last_offset() > 0));
    if (row_is_open) REQUIRE((IndexTuple(page, 1).tid() == tids.back()));
    for (OffsetNumber i = 1; i <= page.last_offset(); ++i) {
      tids.push_back(IndexTuple(page, i).tid());
    }
    row_is_open = !special.has(flag::kListFullRow);
    block = special.right;
  }
  REQUIRE(!row_is_open);
  return tids;
}

}  // namespace

TEST_CASE("gin: a compressed list has the server's bytes") {
  using B = std::uint8_t;
  CHECK(encoded({{{1}, 2}, {{1}, 3}, {{2}, 3}}) ==
        pack(on_disk({{1}, 2}), std::uint16_t{3}, B{1}, B{0x80}, B{0x10}, B{0}));
}

TEST_CASE("gin: swept leaves are as if the dead rows had never been there") {
  const Tids dead = GENERATE(Tids{kSpread[0]}, Tids{kSpread[3], row(5), row(6), row(7)},
                             Tids{kSpread[1], kSpread[4], row(9)});
  MemoryStore store = leaves_of_every_form({});
  const Tids before = all_entries(method(), store.context(), store);
  REQUIRE(before.size() == 23);
  const Swept swept = sweep_all(method(), store.context(), store, dead);

  CHECK((all_entries(method(), store.context(), store) == without(before, dead)));
  CHECK(swept.totals.remaining == without(before, dead).size());
  CHECK(swept.totals.removed + swept.totals.remaining == before.size());
  MemoryStore expected = leaves_of_every_form(dead);
  expected.pages[3].set_lower(kPostingDataStart + posting_data(expected.pages[3].view()).size());
  for (const int block : {1, 2, 3})
    CHECK((store.pages[block].bytes == expected.pages[block].bytes));
}

TEST_CASE("gin: bad posting lists are damage") {
  const auto [at, value] = GENERATE(table<std::size_t, std::uint8_t>({
      {4, 3},      // more TIDs claimed
      {2, 200},    // the list starts outside
      {2, 4},      // or in the header
      {17, 8},     // an offset beyond 11 bits
      {18, 9},     // too long
      {20, 0},     // a TID twice
      {20, 0x81},  // a number without an end
  }));
  Item item = entry({{{0}, 1}, {{0}, 2}});
  item[at] = std::byte{value};
  MemoryStore store;
  store.pages = {meta_page({}), page_of(Special{.flags = flag::kLeaf}, {item})};
  CHECK_THROWS_AS(sweep_all(method(), store.context(), store, {}), Damage);
}

TEST_CASE("gin: only a GIN index of a known version is accepted") {
  MemoryStore store = posting_tree(2);
  store.pages[0].set_lower(kPageHeaderSize);  // as before PostgreSQL 11
  CHECK_NOTHROW(method().verifier->verify_identity(store.context(), store));
  SECTION("a later version") {
    store.pages[0] = meta_page({.version = 3});
  }
  SECTION("another method") {
    change(store, 0, [](Special& s) { s.flags = 0xFF82; });
  }
  SECTION("a blank root") {
    store.pages[1] = Page{};
  }
  CHECK_THROWS_AS(method().verifier->verify_identity(store.context(), store), Damage);
}

TEST_CASE("gin: empty leaves leave their posting tree, and no link leads to a deleted page") {
  MemoryStore store = posting_tree(80);
  Tids dead;
  for (std::uint32_t block = 3; block < 83; ++block) {
    if (block != 5) dead.push_back(row(block));
  }
  store.after_record = [&] { REQUIRE(unsound_blocks(method(), store).empty()); };
  store.after_image = [&] {
    std::vector<BlockNumber> reached;
    append_children(store.pages[2].view(), reached);
    for (BlockNumber block{3}; block != kNoBlock; block = special_of(store, block.value).right) {
      reached.push_back(block);
    }
    REQUIRE(std::ranges::count(reached, BlockNumber{5}) == 2);
    REQUIRE(std::ranges::none_of(reached, [&](BlockNumber block) {
      return special_of(store, block.value).has(flag::kDeleted);
    }));
  };
  const Vacuumed result = vacuum(method(), store, dead);

  CHECK(result.unlinked == 77);
  CHECK(std::ranges::count(result.states, PageState::reusable) == 77);
  CHECK(store.records.size() == 5);
  CHECK(special_of(store, 4).right.value == 5);
  CHECK(store.pages[4].view().prune_xid().value == 1000);
  CHECK((meta_of(store) ==
         Meta{.total_pages = 83, .entry_pages = 1, .posting_pages = 4, .entries = 1}));

  CHECK(vacuum(method(), store, {}).states[4] == PageState::deleted);
  CHECK(store.records.size() == 5);
  Context later = store.context();
  later.horizon = {1001};
  CHECK(sweep_all(method(), later, store, {}).states[4] == PageState::reusable);
}

TEST_CASE("gin: leaves stay where their links are in doubt") {
  MemoryStore store = posting_tree(4);
  CHECK(unlinked_when_misled(method(), store, 4) == 0);
  Blocks faults;
  SECTION("an unfinished split") {
    store.pages.push_back(posting_page({{4}, 0, flag::kLeaf | flag::kCompressed}, {}));
    change(store, 3, [](Special& s) {
      s = {{7}, 0, std::uint16_t(s.flags | flag::kIncompleteSplit)};
    });
  }
  SECTION("a right link that skips a page") {
    change(store, 3, [](Special& s) { s.right = {5}; });
    faults = {3};
  }
  SECTION("a second downlink") {
    store_tid(store.pages[2].data() + kPostingDataStart + 3 * kPostingItemSize, row(4));
    faults = {5};
  }
  SECTION("a request to stop") {
    store.interrupt_after = 0;
  }
  CHECK(unsound_blocks(method(), store) == faults);
  CHECK(vacuum(method(), store, {row(4)}).unlinked == 0);
}

TEST_CASE("gin: the pending list is whole after every image, whichever rows are dead") {
  for (unsigned mask = 0; mask < 256; ++mask) {
    CAPTURE(mask);
    Tids dead;
    for (std::uint32_t number = 1; number <= 8; ++number) {
      if ((mask >> (number - 1) & 1) != 0) dead.push_back(row(number));
    }
    MemoryStore store = pending_list();
    const Tids live = without(scan_pending(store), dead);
    store.after_image = [&] { REQUIRE((without(scan_pending(store), dead) == live)); };
    store.after_record = [&] { REQUIRE(unsound_blocks(method(), store).empty()); };
    const Vacuumed result = vacuum(method(), store, dead);

    REQUIRE((scan_pending(store) == live && all_entries(method(), store.context(), store) == live));
    REQUIRE(result.totals.removed == 15 - live.size());
    const Meta meta = meta_of(store);
    REQUIRE(meta.pending_rows == 8 - dead.size());
    REQUIRE(std::ranges::count(result.states, PageState::reusable) == 8 - meta.pending_pages);
    const std::size_t tail_items =
        live.empty() ? 408 : store.pages[meta.pending_tail.value].view().last_offset();
    REQUIRE(meta.tail_free_bytes == 8160 - 20 * tail_items);
  }
}

TEST_CASE("gin: a broken pending list is reported, and not touched") {
  MemoryStore store = pending_list();
  SECTION("a circle") {
    change(store, 9, [](Special& s) { s.right = {2}; });
  }
  SECTION("an early end") {
    change(store, 7, [](Special& s) { s.right = kNoBlock; });
  }
  SECTION("a row without its end") {
    change(store, 4, [](Special& s) { s.right = {7}; });
  }
  SECTION("a link that skips a page") {
    change(store, 6, [](Special& s) { s.right = {8}; });
  }
  SECTION("a link into the tree") {
    change(store, 7, [](Special& s) { s.right = {1}; });
  }
  CHECK(unsound_blocks(method(), store).size() == 1);
  CHECK_THROWS_AS(vacuum(method(), store, {row(1)}), Damage);
  CHECK(store.records.empty());
}

TEST_CASE("gin: a pending page that was never linked is freed") {
  MemoryStore store = pending_list();
  store.pages.push_back(store.pages[9]);
  const Vacuumed result = vacuum(method(), store, {});
  CHECK(result.unlinked == 1);
  CHECK(result.states[10] == PageState::reusable);
}

TEST_CASE("gin: mutated pages") {
  survives_mutations(method(), leaves_of_every_form({}), {kSpread[0], kSpread[3], row(5), row(6)});
  survives_mutations(method(), posting_tree(5), {row(4), row(5)});
  survives_mutations(method(), pending_list(), {row(2), row(4), row(8)});
}

}  // namespace pgpvac::index::gin
