#include "support/samples/extension_indexes.hpp"

#include "index/bloom/bloom.hpp"
#include "index/hnsw/hnsw.hpp"
#include "index/hnsw/relink.hpp"
#include "index/ivfflat/ivfflat.hpp"
#include "index_checks.hpp"
#include "support/samples/rewriting.hpp"

namespace pgpvac::index {
namespace {

using BlockList = std::vector<std::uint32_t>;

std::byte* start_of_item(MemoryStore& store, Tid item) {
  Page& page = store.pages[item.block.value];
  return page.data() + page.view().line_pointer(item.offset).position();
}

Context with_l2_distance(const MemoryStore& store) {
  Context context = store.context();
  context.support_function = &hnsw::kL2Distance;
  return context;
}

// The elements that a scan can meet in the lowest layer.
std::set<hnsw::ElementId> reachable_elements(MemoryStore& store) {
  hnsw::Graph graph(store.context(), store);
  graph.read_links(store);
  std::set<hnsw::ElementId> reached;
  for (std::vector open{graph.entry_point()}; !open.empty();) {
    const hnsw::ElementId id = open.back();
    open.pop_back();
    if (id != hnsw::kNoElement && reached.insert(id).second)
      std::ranges::copy(graph.links(id, 0), std::back_inserter(open));
  }
  return reached;
}

TEST_CASE("bloom: an emptied page is free at once, and the metapage lists those with room") {
  MemoryStore store = bloom::sample();
  const Vacuumed result = vacuum(bloom::method(), store, rows_between(4, 12));
  CHECK(all_entries(bloom::method(), store.context(), store) == rows_between(0, 4));
  CHECK(result.unlinked == 1);
  CHECK(std::ranges::count(result.states, PageState::reusable) == 3);
  Page page;
  const bloom::Meta meta = bloom::read_meta(store, page);
  CHECK((meta.end_of_not_full == 1 && meta.not_full[0] == BlockNumber{1}));

  vacuum(bloom::method(), store, {});
  CHECK(store.records.size() == 1);
}

TEST_CASE("bloom: a wrong count of tuples is noticed before any page is swept") {
  MemoryStore store = bloom::sample();
  store_special(store.pages[2], bloom::Special{.tuples = 2});
  CHECK_THROWS_AS(bloom::method().verifier->verify_identity(store.context(), store), Damage);
}

TEST_CASE("ivfflat: a list's insertions go back to its first page with room") {
  MemoryStore store = ivfflat::sample();
  vacuum(ivfflat::method(), store, rows_between(0, 6));
  CHECK(all_entries(ivfflat::method(), store.context(), store) == rows_between(6, 12));
  CHECK(ivfflat::list_at(store.pages[1].view(), 1).insert == BlockNumber{3});
  CHECK(ivfflat::list_at(store.pages[2].view(), 1).insert == BlockNumber{4});
  CHECK(store.records.size() == 1);
}

TEST_CASE("ivfflat: each wrong chain is reported") {
  MemoryStore store = ivfflat::sample();
  REQUIRE(unsound_blocks(ivfflat::method(), store).empty());
  SECTION("insertions into another list") {
    ivfflat::store_list(store.pages[2], 1, {{4}, {5}});
    CHECK(unsound_blocks(ivfflat::method(), store) == BlockList{2});
  }
  SECTION("a page that no scan reaches") {
    ivfflat::store_list(store.pages[1], 1, {{5}, {5}});
    CHECK(unsound_blocks(ivfflat::method(), store) == BlockList{3});
  }
  SECTION("a page of zeros in a chain") {
    store.pages[5] = Page{};
    CHECK(unsound_blocks(ivfflat::method(), store) == BlockList{3});
  }
}

TEST_CASE("hnsw: an element's remaining rows move to the front") {
  MemoryStore store = hnsw::line(1);
  vacuum(hnsw::method(), store, {nth_row(0), nth_row(3)});
  CHECK(all_entries(hnsw::method(), store.context(), store) ==
        std::vector{nth_row(1), nth_row(2), nth_row(4), nth_row(5), nth_row(6), nth_row(7)});
}

TEST_CASE("hnsw: after a vacuum, a scan meets all live elements and no others") {
  MemoryStore store = hnsw::line(5);
  store.after_record = [&] { REQUIRE(unsound_blocks(hnsw::method(), store).empty()); };
  // The entry point goes, and a gap opens that no link spans.
  std::vector<Tid> dead = rows_between(0, 4);
  std::ranges::copy(rows_between(10, 34), std::back_inserter(dead));
  sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, dead);
  CHECK(reachable_elements(store) == std::set<hnsw::ElementId>{2, 3, 4, 17, 18, 19});

  const std::size_t records = store.records.size();
  sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, {});
  CHECK(store.records.size() == records);

  sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, rows_between(0, 40));
  CHECK(hnsw::read_meta(store).entry_level == -1);
  CHECK(reachable_elements(store).empty());
}

TEST_CASE("hnsw: the next vacuum finishes one that was stopped after any record") {
  for (std::size_t records = 0; records < 5; ++records) {
    MemoryStore store = hnsw::line(4);
    store.interrupt_after = records;
    sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, rows_between(0, 10));
    store.interrupt_after = SIZE_MAX;
    sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, {});
    const std::set<hnsw::ElementId> reached = reachable_elements(store);
    CHECK((reached.size() == 11 && *reached.begin() == 5));
  }
}

TEST_CASE("hnsw: a rewrite drops hollow elements only if it can measure distances") {
  MemoryStore store = hnsw::line(5);
  const std::vector<Tid> staying = rows_between(29, 40);
  const MovedRows rows({staying.begin(), staying.end()}, 10);
  const bool is_known = GENERATE(true, false);
  Rewritten result = rewrite_index(
      hnsw::method(), is_known ? with_l2_distance(store) : store.context(), store, {}, rows.map());
  CHECK(unsound_blocks(hnsw::method(), result.store).empty());
  CHECK(all_entries(hnsw::method(), result.store.context(), result.store) == rows_between(0, 11));
  CHECK(reachable_elements(result.store).size() == (is_known ? 6 : 20));
}

TEST_CASE("hnsw: each wrong link is reported") {
  MemoryStore store = hnsw::line(3);
  REQUIRE(unsound_blocks(hnsw::method(), store).empty());
  SECTION("to a neighbor tuple") {
    hnsw::NeighborTuple::set_link(start_of_item(store, {{2}, 4}), 0, {{1}, 2});
  }
  SECTION("to another element's neighbor tuple") {
    store_tid(start_of_item(store, {{2}, 3}) + hnsw::ElementTuple::kNeighborsAt, {{2}, 6});
  }
  SECTION("to links of another version") {
    start_of_item(store, {{2}, 4})[hnsw::NeighborTuple::kVersionAt] = std::byte{1};
  }
  SECTION("to a deleted element") {
    std::byte* const element = start_of_item(store, {{3}, 3});
    hnsw::ElementTuple::set_rows(element, {});
    element[hnsw::ElementTuple::kDeletedAt] = std::byte{1};
  }
  SECTION("past a page") {
    store_special(store.pages[1], hnsw::Special{{3}});
  }
  SECTION("to a page of zeros") {
    store.pages[2] = Page{};
  }
  CHECK(unsound_blocks(hnsw::method(), store) == BlockList{2});
}

TEST_CASE("hnsw: the metapage must agree with the entry point and with the vectors") {
  MemoryStore store = hnsw::line(3);
  hnsw::Meta meta = hnsw::read_meta(store);
  SECTION("the level") {
    ++meta.entry_level;
  }
  SECTION("the dimensions") {
    ++meta.dimensions;
  }
  hnsw::make_metapage(meta, store.pages[0]);
  CHECK_THROWS_AS(hnsw::Graph(with_l2_distance(store), store), Damage);
}

TEST_CASE("hnsw: a graph with rows but no entry point gets one") {
  MemoryStore store = hnsw::line(3);
  hnsw::make_metapage({.dimensions = 1, .m = 2, .ef_construction = 4}, store.pages[0]);
  sweep_and_restructure(hnsw::method(), with_l2_distance(store), store, {});
  CHECK(reachable_elements(store).size() == 12);
}

TEST_CASE("hnsw: distances are the same when no vector can be kept") {
  MemoryStore store = hnsw::line(3);
  const hnsw::Graph graph(store.context(), store);
  hnsw::Distances distances(graph, store, *hnsw::find_metric(&hnsw::kL2Distance), 0);
  CHECK(distances.between(1, 11) == 100);
  CHECK(distances.between(11, 8) == 9);
  CHECK(distances.between(8, 8) == 0);
}

TEST_CASE("hnsw: each of pgvector's distance functions has its metric") {
  const auto distance = [](const std::string& symbol, const Item& a, const Item& b) {
    const Handler function{"vector", symbol};
    const hnsw::Metric* metric = hnsw::find_metric(&function);
    REQUIRE(metric != nullptr);
    return metric->distance(metric->decode(a), metric->decode(b));
  };
  // [1, -2, 0] and [0, 2, 3]
  const std::map<std::string, std::pair<Item, Item>> pairs{
      {"vector", {pack(3, 1.0F, -2.0F, 0.0F), pack(3, 0.0F, 2.0F, 3.0F)}},
      {"halfvec",
       {pack(3, std::array<std::uint16_t, 3>{0x3C00, 0xC000, 0}),
        pack(3, std::array<std::uint16_t, 3>{0, 0x4000, 0x4200})}},
      {"sparsevec", {pack(3, 2, 0, 0, 1, 1.0F, -2.0F), pack(3, 2, 0, 1, 2, 2.0F, 3.0F)}}};
  for (const auto& [type, pair] : pairs) {
    const auto& [a, b] = pair;
    CHECK(distance(type + "_l2_squared_distance", a, b) == 26);
    CHECK(distance(type + "_negative_inner_product", a, b) == 4);
    CHECK(distance(type == "vector" ? "l1_distance" : type + "_l1_distance", a, b) == 8);
  }
  const Item three_bits = pack(8, std::uint8_t{0b0111});
  const Item two_bits = pack(8, std::uint8_t{0b1100});
  CHECK(distance("hamming_distance", three_bits, two_bits) == 3);
  CHECK(distance("jaccard_distance", three_bits, two_bits) == 0.75F);

  const Handler foreign{"$libdir/other", "l1_distance"};
  CHECK(hnsw::find_metric(&foreign) == nullptr);
}

TEST_CASE("a vacuum of an extension's index survives any change of a byte") {
  survives_mutations(bloom::method(), bloom::sample(), rows_between(2, 9));
  survives_mutations(ivfflat::method(), ivfflat::sample(), rows_between(2, 9));
  survives_mutations(hnsw::method(), hnsw::line(3), rows_between(2, 9));
}

}  // namespace
}  // namespace pgpvac::index
