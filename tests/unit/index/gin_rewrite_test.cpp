#include "gin_reader.hpp"
#include "index/gin/new_trees.hpp"
#include "support/samples/rewriting.hpp"

namespace pgpvac::index::gin {
namespace {

// Rows of an old table that has 200 on each page.
Tid nth_row(std::uint32_t n) {
  return {{n / 200}, static_cast<OffsetNumber>(n % 200 + 1)};
}

Tids rows_from(std::uint32_t first, std::uint32_t count, std::uint32_t step = 1) {
  Tids tids;
  for (std::uint32_t i = 0; i < count; ++i) tids.push_back(nth_row(first + i * step));
  return tids;
}

MovedRows keeping(const Tids& staying, OffsetNumber rows_per_page = 200) {
  return {{staying.begin(), staying.end()}, rows_per_page};
}

Tids moved(const Tids& old, const MovedRows& rows) {
  Tids tids(old.size());
  TidTranslator(rows.map(), Dangling::is_dropped).translate(old, tids.data());
  std::erase_if(tids, TidTranslator::is_gone);
  return tids;
}

Rewritten rewrite_gin(MemoryStore& old, const MovedRows& rows, std::size_t workers = 1) {
  return rewrite_index(method(), old.context(), old, {}, rows.map(), workers);
}

// Requires that the new index holds exactly the keys and rows that stay, whatever the workers.
Contents rewritten_contents(const std::vector<SampleKey>& keys, const MovedRows& rows) {
  MemoryStore old = SampleIndex::of(keys);
  Rewritten result = rewrite_gin(old, rows);
  REQUIRE(result.tasks >= old.pages.size() / kPagesPerTask);
  REQUIRE(std::ranges::equal(result.store.pages, rewrite_gin(old, rows, 5).store.pages, {},
                             &Page::bytes, &Page::bytes));

  std::vector<Contents::Key> expected;
  std::size_t before = 0;
  std::size_t after = 0;
  for (std::uint32_t value = 0; value < keys.size(); ++value) {
    const Tids tids = moved(keys[value].tids, rows);
    if (!tids.empty()) expected.push_back({value, tids});
    before += keys[value].tids.size();
    after += tids.size();
  }
  REQUIRE((result.kept == after && result.removed == before - after));
  Contents contents = IndexReader::read(result.store);
  REQUIRE((contents.keys == expected));
  return contents;
}

void set_right_link(MemoryStore& store, std::size_t block, BlockNumber right) {
  auto special = load_special<Special>(store.pages.at(block).view());
  special.right = right;
  store_special(store.pages[block], special);
}

// Replaces the pending list of an empty index. Each page holds whole rows, of ten tuples each.
MemoryStore whole_pending_rows(const std::vector<Tids>& pages) {
  MemoryStore store = SampleIndex::of({});
  Meta meta{.pending_head = store.context().end};
  for (const Tids& rows : pages) {
    std::vector<Item> tuples;
    for (const Tid tid : rows) tuples.insert(tuples.end(), 10, tuple_of(tid));
    meta.pending_tail = store.context().end;
    const Special special{&rows == &pages.back() ? kNoBlock : meta.pending_tail + 1,
                          static_cast<std::uint16_t>(rows.size()),
                          flag::kList | flag::kListFullRow};
    store.pages.push_back(page_of(special, tuples));
  }
  store.pages[0] = meta_page(meta);
  return store;
}

}  // namespace

TEST_CASE("gin rewrite: lists that are written in steps equal those that are written at once") {
  Item list(kPageSize);
  const std::span<const Tid> tids = kSpread;
  for (std::size_t cut = 1; cut < tids.size(); ++cut) {
    const Item whole = encoded(kSpread);
    const Item rest = encoded({tids.begin() + cut, tids.end()});
    const MutableBytes room(list.data(), whole.size());
    const MutableBytes too_little = room.first(room.size() - 1);

    REQUIRE(start_list(room, tids.first(cut)) == cut);
    CHECK(!join_lists(too_little, tids[cut - 1], rest));
    CHECK((join_lists(room, tids[cut - 1], rest) && std::ranges::equal(room, whole)));

    REQUIRE(start_list(room, tids.first(cut)) == cut);
    CHECK(extend_list(room, tids[cut - 1], tids.subspan(cut)) == tids.size() - cut);
    CHECK(std::ranges::equal(room, whole));
    CHECK(start_list(too_little, tids) == tids.size() - 1);
  }
  CHECK(start_list({list.data(), kListHeaderSize - 1}, tids) == 0);
}

TEST_CASE("gin rewrite: an index without live rows is a metapage and an empty root") {
  const std::vector<SampleKey> dead{{rows_from(1, 5)}, {}, {rows_from(1, 500), 5}, {{}, 1}};
  for (const auto& keys : {std::vector<SampleKey>{}, dead}) {
    CHECK((rewritten_contents(keys, keeping({nth_row(0)})).meta ==
           Meta{.total_pages = 2, .entry_pages = 1, .version = 2}));
  }
}

TEST_CASE("gin rewrite: an old index keeps its version, and its lists are compressed") {
  const std::uint32_t version = GENERATE(0U, 1U);
  MemoryStore old = SampleIndex::of(
      {{rows_from(0, 400), 0, ListForm::plain, 18}, {rows_from(0, 5000), 1300, ListForm::plain}});
  old.pages[0] = meta_page({.version = version});
  Rewritten result = rewrite_gin(old, keeping(rows_from(0, 5000)));
  const Contents contents = IndexReader::read(result.store);
  CHECK(
      (contents.keys == decltype(contents.keys){{0, rows_from(0, 400)}, {1, rows_from(0, 5000)}}));
  CHECK(contents.meta.version == version);
  CHECK(contents.meta.total_pages == 3);
}

TEST_CASE("gin rewrite: TIDs stay in the tuple exactly as long as they fit") {
  // With one row on each new page, every TID after the first takes two bytes.
  constexpr std::uint32_t kMost = 1 + (kMaxEntrySize - 16 - kListHeaderSize) / 2;
  const MovedRows rows = keeping(rows_from(0, kMost + 1), 1);
  for (const std::size_t tids_per_leaf : {0, 10, 5000}) {
    CAPTURE(tids_per_leaf);
    CHECK(rewritten_contents({{rows_from(0, kMost), tids_per_leaf}}, rows).posting_trees == 0);
    CHECK(rewritten_contents({{rows_from(0, kMost + 1), tids_per_leaf}}, rows).posting_trees == 1);
  }
  CHECK(rewritten_contents({{{nth_row(0)}, 1, {}, kMaxEntrySize}}, rows).posting_trees == 1);
}

TEST_CASE("gin rewrite: the longest keys make a high entry tree") {
  const std::uint32_t count = GENERATE(3U, 4U, 9U, 10U, 243U, 244U);
  const std::vector<SampleKey> keys(count, {{nth_row(0)}, 0, ListForm::compressed, 2704});
  std::uint64_t pages = 1;
  for (std::uint64_t items = count; items > 3; items = divide_up(items, 3)) {
    pages += divide_up(items, 3);
  }
  CHECK(rewritten_contents(keys, keeping({nth_row(0)})).meta.entry_pages == pages);
}

TEST_CASE("gin rewrite: a posting tree gets a level when its root is full") {
  // The builder is fed directly, because a TID map of two million rows would be slow to make.
  const std::uint32_t leaves = GENERATE(1U, 2U, 815U, 816U);
  constexpr std::uint32_t kSegmentsOnLeaf = 21;
  const auto tree = std::make_unique<OpenPostingTree>();
  std::uint32_t blocks_taken = 0;
  PageOutput output(blocks_taken);
  PostingTreeBuilder builder(*tree, output);
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < leaves * kSegmentsOnLeaf; ++i) {
    // TIDs that lie this far apart take three bytes each, which makes for fewer of them.
    Tids tids(1 + (kMaxSegmentSize - kListHeaderSize) / 3);
    for (Tid& tid : tids) tid = row(static_cast<std::uint32_t>(8 * ++count));
    Item segment(kMaxSegmentSize);
    encode_list(tids, ListForm::compressed, segment.data());
    builder.add(segment, static_cast<std::uint32_t>(tids.size()), tids.back(), {});
  }
  EntryBuffer buffer;
  const Bytes tuple = builder.finish(tuple_of({}), buffer);
  const std::uint32_t inner_pages = leaves == 1 ? 0 : leaves == 816 ? 3 : 1;

  CollectedPages pages;
  pages.draft() = meta_page({.total_pages = 2 + leaves + inner_pages,
                             .entry_pages = 1,
                             .posting_pages = leaves + inner_pages,
                             .entries = 1});
  pages.commit_draft(kMetaBlock);
  pages.draft() = page_of(Special{.flags = flag::kLeaf}, {Item(tuple.begin(), tuple.end())});
  pages.commit_draft(kRootBlock);
  output.write(pages);
  MemoryStore store;
  store.pages = pages.take();
  CHECK(IndexReader::read(store).keys.at(0).tids.size() == count);
}

TEST_CASE("gin rewrite: pages and segments are filled across tasks") {
  const MovedRows one_in_500 = keeping(rows_from(0, 200, 500));
  const Contents tree = rewritten_contents({{rows_from(0, 100'000), 100, {}, 2704}}, one_in_500);
  CHECK(tree.segments == 1);

  std::vector<SampleKey> keys;
  for (std::uint32_t n = 0; n < 4000; ++n) keys.push_back({{nth_row(n)}, 0, {}, 800});
  // Ten of these keys fit on a page.
  CHECK(rewritten_contents(keys, keeping(rows_from(0, 100, 40))).meta.entry_pages == 10 + 1);
}

TEST_CASE("gin rewrite: keys of every kind in any order") {
  std::mt19937 random(GENERATE(1U, 2U, 3U, 4U));
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
  std::vector<SampleKey> keys(300);
  for (SampleKey& key : keys) {
    const bool has_tree = below(4) == 0;
    key.form = below(5) == 0 ? ListForm::plain : ListForm::compressed;
    key.tids = rows_from(below(100), below(has_tree ? 1U << below(15) : 200), 1 + below(3));
    key.tids_per_leaf = has_tree ? 200 + below(1000) : 0;
    key.size = 12 + 2 * below(1U << below(10));
  }
  Tids staying = rows_from(0, 50'000);
  const std::uint32_t dead_percent = below(100);
  std::erase_if(staying, [&](Tid) { return below(100) < dead_percent; });
  rewritten_contents(keys, keeping(staying, static_cast<OffsetNumber>(1 + below(100))));
}

TEST_CASE("gin rewrite: the pending list is whole, whichever rows are dead") {
  MemoryStore old = pending_list();
  const Tids before = all_entries(method(), old.context(), old);
  for (unsigned mask = 0; mask < 256; ++mask) {
    CAPTURE(mask);
    Tids staying;
    for (std::uint32_t number = 1; number <= 8; ++number) {
      if ((mask >> (number - 1) & 1) != 0) staying.push_back(row(number));
    }
    const MovedRows rows = keeping(staying);
    Rewritten result = rewrite_gin(old, rows);
    const Contents contents = IndexReader::read(result.store);
    REQUIRE((contents.pending == moved(before, rows)));
    REQUIRE(contents.meta.pending_rows == staying.size());
  }
}

TEST_CASE("gin rewrite: pending pages are filled across tasks") {
  std::vector<Tids> pages;
  for (std::uint32_t page = 0; page < 100; ++page) pages.push_back(rows_from(page * 10, 10));
  MemoryStore old = whole_pending_rows(pages);
  Rewritten result = rewrite_gin(old, keeping(rows_from(0, 100, 10)), GENERATE(1, 3));
  const Contents contents = IndexReader::read(result.store);
  CHECK(contents.meta.pending_rows == 100);
  CHECK(contents.meta.pending_pages == 3);  // 40 rows fit on one
}

TEST_CASE("gin rewrite: two pending rows with one TID do not run together") {
  MemoryStore old = whole_pending_rows({{row(1), row(2), row(1)}});
  Rewritten result = rewrite_gin(old, keeping({row(1)}));
  CHECK(IndexReader::read(result.store).meta.pending_pages == 2);
}

TEST_CASE("gin rewrite: each task releases the pages that it is done with") {
  MemoryStore old = SampleIndex::of({{rows_from(0, 200), 1}}, pending_list());
  const MovedRows rows = keeping(rows_from(0, 200));
  ReleasingPages old_pages(old);
  CollectedPages new_pages;
  TidTranslator tids(rows.map(), Dangling::is_dropped);
  std::vector<Page> state(1 + method().rewriter->state_bytes() / kPageSize);
  std::uint64_t link_sum = 0;
  const Definition definition;
  const auto work = method().rewriter->start({old.context(), definition, old_pages, new_pages, tids,
                                              std::as_writable_bytes(std::span(state)), link_sum});
  std::size_t released = 0;
  for (std::size_t tasks = 1; work->claim(); ++tasks) {
    work->gather();
    work->place();
    work->emit();
    old_pages.give_back();
    released = 0;
    for (BlockNumber block; block < old.context().end; ++block) {
      released += old_pages.is_released(block) ? 1 : 0;
    }
    CHECK(released >= std::min(tasks * (kPagesPerTask - 2), old.pages.size() - 1));
  }
  CHECK(released == old.pages.size() - 1);
  CHECK(!old_pages.is_released(kMetaBlock));
}

TEST_CASE("gin rewrite: wrong links are damage, and name the block") {
  MemoryStore old = posting_tree(40);
  std::uint32_t block = 5;
  SECTION("a circle of empty leaves") {
    old.pages[5] = posting_page({{5}, 0, flag::kLeaf | flag::kCompressed}, {});
  }
  SECTION("a link past the end") {
    set_right_link(old, 5, {43});
  }
  SECTION("a right link to an inner page") {
    set_right_link(old, 5, {2});
  }
  SECTION("a link into the other kind of tree") {
    set_right_link(old, 5, {1});
  }
  SECTION("leaves that are out of order") {
    // Block 32 is the first leaf of the second task.
    block = GENERATE(5U, 32U);
    old.pages[block] =
        posting_page({{block + 1}, 0, flag::kLeaf | flag::kCompressed}, {encoded({row(3)})});
  }
  SECTION("a posting tree without a root") {
    block = 1;
    old.pages[1] = page_of(Special{.flags = flag::kLeaf}, {tuple_of({kNoBlock, kTreePosting})});
  }
  SECTION("an inner page without a downlink") {
    block = 2;
    old.pages[2] = posting_page({}, {});
  }
  SECTION("a pending row without its end") {
    old = pending_list();
    set_right_link(old, 4, {7});
    block = 7;
  }
  Tids staying;
  for (std::uint32_t number = 0; number < 50; ++number) staying.push_back(row(number));
  try {
    rewrite_gin(old, keeping(staying));
    FAIL("the index was accepted");
  } catch (const Damage& damage) {
    CHECK(damage.block() == block);
  }
}

TEST_CASE("gin rewrite: mutated pages end in damage or in a sound index") {
  const MemoryStore sample = SampleIndex::of({{rows_from(0, 9, 50)},
                                              {rows_from(0, 9, 50), 0, ListForm::plain},
                                              {rows_from(0, 1500), 600},
                                              {rows_from(0, 20), 8, ListForm::plain}},
                                             pending_list());
  Tids staying = rows_from(0, 1700);
  std::erase(staying, row(4));
  const MovedRows rows = keeping(staying, 1);
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kRounds = 1000;
  for (int round = 0; round < kRounds; ++round) {
    CAPTURE(round);
    MemoryStore old = sample;
    Page& page = old.pages[random() % old.pages.size()];
    const std::size_t at = byte_in_use(page.view(), random);
    page.bytes[at] ^= static_cast<std::byte>(round % 2 == 0 ? 1U << random() % 8 : random());
    Rewritten result;
    try {
      result = rewrite_gin(old, rows);
    } catch (const Damage& damage) {
      REQUIRE(damage.block().has_value());
      ++refused;
      continue;
    }
    IndexReader::read(result.store);
    REQUIRE(all_entries(method(), result.store.context(), result.store).size() == result.kept);
  }
  CHECK((refused > 0 && refused < kRounds));
}

}  // namespace pgpvac::index::gin
