#include "index/gist/gist.hpp"

#include "index/gist/page.hpp"
#include "index_checks.hpp"
#include "support/samples/gist.hpp"

namespace pgpvac::index::gist {
namespace {

std::vector<Tid> all_of(const MemoryStore& store) {
  return all_entries(method(), store.context(), store);
}

}  // namespace

TEST_CASE("gist: a swept leaf keeps its LSN, NSN, links and killed tuples") {
  MemoryStore store = tree(6);
  Page& leaf = store.pages[3];
  leaf.set_lsn({99});
  add_flag(leaf, flag::kFollowRight);
  const LinePointer second = leaf.view().line_pointer(2);
  leaf.set_line_pointer(2, LinePointer::make(LineState::dead, second.position(), second.length()));
  // The TIDs in downlinks are not the heap's.
  const Swept swept = sweep_all(method(), store.context(), store, {{{3}, 1}, {{1}, 1}});

  CHECK((swept.totals.removed == 1 && swept.totals.remaining == 5));
  Page expected = page_of(Special{77, {3}, flag::kLeaf | flag::kFollowRight | flag::kTuplesDeleted},
                          {tuple_of({{3}, 2})});
  expected.set_lsn({99});
  expected.set_line_pointer(1, LinePointer::make(LineState::dead, kPageSize - 32, 16));
  CHECK((leaf.bytes == expected.bytes));
}

TEST_CASE("gist: empty leaves go, but for each parent's last") {
  MemoryStore store = tree(70);
  store.after_image = [&] { REQUIRE(unsound_blocks(method(), store).empty()); };
  const Vacuumed result = vacuum(method(), store, all_of(store));

  CHECK(result.unlinked == 65);
  CHECK(std::ranges::count(result.states, PageState::reusable) == 65);
  CHECK(store.records.size() == 4);
  CHECK((store.pages[1].view().last_offset() == 1 && store.pages[2].view().last_offset() == 1));
  CHECK(deletion_xid(store.pages[3].view()).value == 1000);
  CHECK(vacuum(method(), store, {}).states[3] == PageState::deleted);
  CHECK(store.records.size() == 4);

  Context later = store.context();
  later.next_xid = {(1ULL << 32) + 500};
  later.horizon = {400};
  CHECK(sweep_all(method(), later, store, {}).states[3] == PageState::reusable);
  store.pages[3].set_lower(kPageHeaderSize);  // as PostgreSQL 12 left it
  CHECK(vacuum(method(), store, {}).states[3] == PageState::reusable);
}

TEST_CASE("gist: leaves stay where their links are in doubt") {
  MemoryStore store = tree(6);
  CHECK(unlinked_when_misled(method(), store, 4) == 0);
  std::vector<std::uint32_t> faults;
  SECTION("an unfinished split") {
    store.pages[1] = page_of(Special{}, {downlink(4), downlink(6)});
    store.pages.push_back(page_of(Special{.flags = flag::kLeaf}, {tuple_of({{6}, 1})}));
    add_flag(store.pages[4], flag::kFollowRight);
  }
  SECTION("a second downlink, one past the end, or a circle") {
    store.pages[2] = page_of(Special{}, {downlink(5), downlink(GENERATE(4U, 6U, 0U))});
    faults = {2};
  }
  SECTION("a request to stop") {
    store.interrupt_after = 0;
  }
  CHECK(unsound_blocks(method(), store) == faults);
  CHECK(vacuum(method(), store, {{{3}, 1}, {{3}, 2}, {{4}, 1}, {{4}, 2}}).unlinked == 0);
}

TEST_CASE("gist: an invalid tuple is reported, and does not hinder a vacuum") {
  MemoryStore store = tree(6);
  store.pages[1] =
      page_of(Special{}, {downlink(3), pack(on_disk({{4}, 0xFFFE}), std::uint16_t{8})});
  CHECK(vacuum(method(), store, {{{3}, 1}, {{3}, 2}, {{4}, 1}}).unlinked == 1);
  CHECK(unsound_blocks(method(), store) == std::vector<std::uint32_t>{1});
}

TEST_CASE("gist: the root stays, and must be a GiST page") {
  MemoryStore store;
  store.pages = {page_of(Special{.flags = flag::kLeaf}, {tuple_of({{1}, 1})})};
  CHECK(vacuum(method(), store, all_of(store)).states[0] == PageState::in_use);
  store.pages[0] = GENERATE(as<int>{}, 0, 1) == 0 ? Page{} : page_of(Special{.page_id = 0xFF80});
  CHECK_THROWS_AS(method().verifier->verify_identity(store.context(), store), Damage);
}

TEST_CASE("gist: mutated pages") {
  survives_mutations(method(), tree(8), {{{3}, 1}, {{3}, 2}, {{5}, 2}, {{6}, 1}, {{6}, 2}});
}

}  // namespace pgpvac::index::gist
