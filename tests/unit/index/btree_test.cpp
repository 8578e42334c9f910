#include "index/btree/btree.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "index/edit_group.hpp"
#include "index_checks.hpp"
#include "support/samples/btree.hpp"

namespace pgpvac::index::btree {
namespace {

using Blocks = std::vector<std::uint32_t>;

std::uint32_t vacuum(Tree& tree, const std::vector<Tid>& dead, int major = 18) {
  return sweep_and_restructure(method(), tree.index.context(major), tree.index, dead);
}

Blocks findings(Tree& tree) {
  return unsound_blocks(method(), tree.index);
}

Sweep sweep_page(const Page& page, const std::vector<Tid>& dead_tids, Page& edited,
                 int major = 18) {
  const DeadTids dead(dead_tids);
  tidset::Reader reader = dead.reader();
  edited.bytes.fill(std::byte{0xAA});
  return method().vacuumer->sweep(MemoryStore().context(major), {1}, page.view(), reader, edited);
}

// From wherever it stands, a reader must come to the nearest leaf with an entry, on either side.
bool readers_find_their_way(const Tree& tree, const std::vector<bool>& alive) {
  const auto has_entry = [&](BlockNumber leaf) { return leaf == kNoPage || alive[leaf.value - 1]; };
  const auto leaves = static_cast<std::uint32_t>(alive.size());
  for (std::uint32_t key = 0; key < leaves; ++key) {
    const BlockNumber start{key + 1};
    if (alive[key] && tree.search(tree.meta().fast_root, key) != start) return false;

    BlockNumber expected = start + 1;
    while (expected.value <= leaves && !has_entry(expected)) ++expected;
    BlockNumber right = tree.node(start).right();
    while (!has_entry(right)) right = tree.node(right).right();
    if (right != (expected.value > leaves ? kNoPage : expected)) return false;

    for (expected = {key}; !has_entry(expected);) --expected.value;
    std::optional<BlockNumber> left = tree.step_left(start);
    while (left && !has_entry(*left)) left = tree.step_left(*left);
    if (left != expected) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("a btree leaf loses its dead entries and keeps everything else") {
  const auto tids = [](std::initializer_list<std::uint32_t> keys) {
    std::vector<Tid> list;
    for (const std::uint32_t key : keys) list.push_back(tid_of(key));
    return list;
  };
  const auto mark_dead = [](Page& page, OffsetNumber offset) {
    const LinePointer old = page.view().line_pointer(offset);
    page.set_line_pointer(offset, LinePointer::make(LineState::dead, old.position(), old.length()));
  };
  // Before version 4, a high key is a copy of an entry, heap TID and all.
  std::vector<Item> before{item(tid_of(1), 9), item(tid_of(1), 1), item(tid_of(2), 2)};
  std::vector<Item> after{before[0], before[2]};
  const bool with_lists = GENERATE(false, true);
  if (with_lists) {
    before.insert(before.end(), {posting_list(3, tids({3, 4, 5, 6})), posting_list(4, tids({7, 8})),
                                 posting_list(5, tids({9, 11})), posting_list(6, tids({10, 12}))});
    after.insert(after.end(), {posting_list(3, tids({4, 6})), item(tid_of(8), 4), before.back()});
  }
  constexpr std::uint16_t kKept = flag::kLeaf | flag::kIncompleteSplit;
  Page page = page_of(Special{{7}, {8}, 0, kKept | flag::kHasGarbage, 77}, before);
  mark_dead(page, 3);
  page.bytes[page.view().lower() + 100] = std::byte{1};
  Page expected = page_of(Special{{7}, {8}, 0, kKept, 0}, after);
  mark_dead(expected, 2);

  Page edited;
  CHECK(!sweep_page(page, tids({99}), edited).record);
  const Sweep sweep = sweep_page(page, tids({1, 3, 5, 7, 9, 11}), edited);
  CHECK(sweep.record);
  CHECK(sweep.removed == (with_lists ? 6 : 1));
  CHECK(sweep.remaining == (with_lists ? 6 : 1));
  CHECK((edited.bytes == expected.bytes));
  CHECK(sweep_page(page, tids_between(0, 13), edited).state == PageState::in_use);
}

TEST_CASE("a btree page that could hide entries is damage") {
  const Special leaf{{}, {}, 0, flag::kLeaf};
  const Item entry = item(tid_of(1), 1);
  Item too_long = posting_list(1, tids_between(0, 2));
  too_long[4] = std::byte{9};
  Page overlapping = page_of(leaf, {posting_list(1, tids_between(0, 700)), entry});
  overlapping.set_line_pointer(2, overlapping.view().line_pointer(1));
  Page edited;
  for (const Page& page :
       {page_of(leaf, {pivot(1, 1)}), page_of(leaf, {too_long}), overlapping,
        page_of(Special{{}, {}, 0, 0}, {entry}), page_of(Special{{}, {}, 1, flag::kLeaf}, {entry}),
        page_of(Special{{}, {2}, 0, flag::kLeaf}, {}),
        page_of(Special{{}, {}, 0, flag::kLeaf, 0xFF80}, {}),
        page_of(Special{{}, {2}, 0, flag::kLeaf | flag::kHalfDead}, {entry, entry}),
        page_of(Special{{}, {2}, 0, flag::kLeaf | flag::kDeleted}, {entry, entry, entry})}) {
    CHECK_THROWS_AS(sweep_page(page, {}, edited), Damage);
  }
}

TEST_CASE("the sweep's fast path refuses the same leaves as the careful reading") {
  std::vector<Item> items;
  for (const Tid tid : tids_between(65500, 65570)) items.push_back(item(tid, 0));
  const Page healthy = page_of(Special{{}, {}, 0, flag::kLeaf}, items);
  const DeadTids dead(tids_between(65530, 65540));
  tidset::Reader reader = dead.reader();
  const Context context = MemoryStore().context();
  // Each bit of each line pointer and of each tuple's info.
  for (std::size_t flip = 0; flip < items.size() * 48; ++flip) {
    const auto offset = static_cast<OffsetNumber>(flip / 48 + 1);
    const std::size_t byte = flip % 48 / 8;
    Page page = healthy;
    page.bytes[byte < 4 ? 20 + offset * 4 + byte
                        : page.view().line_pointer(offset).position() + 2 + byte] ^= std::byte{1}
                                                                                     << flip % 8;
    std::vector<Entry> entries;
    Page edited;
    Sweep sweep;
    const bool listed =
        attempt([&] { method().verifier->list_entries(context, {1}, page.view(), entries); });
    REQUIRE(attempt([&] {
              sweep = method().vacuumer->sweep(context, {1}, page.view(), reader, edited);
            }) == listed);
    if (!listed) continue;
    REQUIRE(sweep.removed == std::ranges::count_if(entries, [&](const Entry& entry) {
              return reader.contains(entry.heap_tid);
            }));
  }
}

TEST_CASE("deleted btree pages wait for the horizon, and the metapage notes them") {
  const int major = GENERATE(13, 14);
  Tree tree(10, 10);
  REQUIRE(vacuum(tree, tids_between(2, 5), major) == 3);
  CHECK(tree.meta().awaiting_reuse == 0);
  CHECK(tree.node({3}).special().level == (major == 13 ? 1000 : 0));
  CHECK(tree.node({3}).has(flag::kHasFullXid) == (major == 14));

  Context context = tree.index.context(major);
  CHECK(!method().vacuumer->wants_cleanup(context, tree.index));
  CHECK(sweep_all(method(), context, tree.index, {}).states[3] == PageState::deleted);
  sweep_and_restructure(method(), context, tree.index, {});
  CHECK(tree.meta().awaiting_reuse == (major == 13 ? 1000 : 3));
  CHECK(method().vacuumer->wants_cleanup(context, tree.index) == (major == 14));

  // After an upgrade, a page in the old form is reusable whatever its XID.
  CHECK(sweep_all(method(), tree.index.context(18), tree.index, {}).states[3] ==
        (major == 13 ? PageState::reusable : PageState::deleted));

  context.next_xid = {1001};
  context.horizon = {1001};
  CHECK(method().vacuumer->wants_cleanup(context, tree.index));
  CHECK(sweep_all(method(), context, tree.index, {}).states[3] == PageState::reusable);
  sweep_and_restructure(method(), context, tree.index, {});
  CHECK(!method().vacuumer->wants_cleanup(context, tree.index));
}

TEST_CASE("a btree of version 2 is upgraded to 3, and an unknown one is refused") {
  Tree tree(3, 3);
  Meta meta = tree.meta();
  meta.version = 2;
  tree.set_meta(meta);
  tree.index.pages[0].set_lower(48);
  CHECK(method().vacuumer->wants_cleanup(tree.index.context(), tree.index));
  vacuum(tree, {});
  CHECK(tree.meta().version == 3);
  CHECK(tree.index.pages[0].view().lower() == 72);
  vacuum(tree, {});
  CHECK(tree.index.records.size() == 1);

  meta.version = 5;
  tree.set_meta(meta);
  CHECK_THROWS_AS(method().verifier->verify_identity(tree.index.context(), tree.index), Damage);
}

TEST_CASE("before 11, a btree stays in version 2, and a later version is refused") {
  Tree tree(3, 3);
  const Context context = tree.index.context(10);
  CHECK_THROWS_AS(method().verifier->verify_identity(context, tree.index), Damage);
  Meta meta = tree.meta();
  meta.version = 2;
  tree.set_meta(meta);
  method().verifier->verify_identity(context, tree.index);
  CHECK(vacuum(tree, {tid_of(1)}, 10) == 1);
  CHECK((tree.meta().version == 2 && tree.meta().awaiting_reuse == 0));
}

TEST_CASE("before 11, a half-dead leaf's link is valid only if it has a top parent") {
  const Context context = MemoryStore().context(10);
  Page page;
  const auto link = [&] { return IndexTuple(page.view(), kHighKey).tid(); };
  make_half_dead(page, context, {1}, {3}, pivot(0, 5));
  CHECK((link() == Tid{kNoBlock, 0}));
  set_top_parent(page, context, {7});
  CHECK((link() == Tid{{7}, kHighKey}));
}

TEST_CASE("every step of btree page deletion suits readers, crashes and reruns") {
  const std::uint32_t seed = GENERATE(range(0U, 12U));
  // 10 can replay only small records, so a subtree goes level by level.
  const int major = GENERATE(10, 18);
  CAPTURE(seed, major);
  std::mt19937 random(seed);
  const std::uint32_t fanout = std::array{2U, 3U, 7U, 70U}[seed % 4];
  Tree tree(90, fanout);
  std::vector<bool> alive;
  std::vector<Tid> dead;
  while (alive.size() < 90) {
    alive.resize(alive.size() + random() % 3, true);
    alive.resize(alive.size() + random() % (seed < 4 ? 4 : 60), false);
  }
  alive.resize(90);
  for (std::uint32_t key = 0; key < 90; ++key) {
    if (!alive[key]) dead.push_back(tid_of(key));
  }

  std::vector<std::vector<PageState>> after_reruns;
  tree.index.after_image = [&] { REQUIRE(readers_find_their_way(tree, alive)); };
  const Context context = tree.index.context(major);
  std::size_t images = 0;
  tree.index.after_record = [&] {
    REQUIRE(tree.index.images - std::exchange(images, tree.index.images) <=
            most_full_page_images(*context.version));
    Tree crashed(1, 2);
    crashed.index.pages = tree.index.pages;
    REQUIRE(findings(crashed).empty());
    vacuum(crashed, {}, major);
    REQUIRE(findings(crashed).empty());
    after_reruns.push_back(sweep_all(method(), context, crashed.index, {}).states);
  };
  Swept swept = sweep_all(method(), context, tree.index, dead);
  const BlockRange shared{{}, GENERATE(false, true) ? context.end : BlockNumber{}};
  std::uint32_t unlinked =
      method().vacuumer->unlink_leaves(context, tree.index, swept.states, shared);
  unlinked += method().vacuumer->restructure(context, tree.index, swept.states, swept.totals);

  const auto states = sweep_all(method(), context, tree.index, {}).states;
  CHECK(unlinked > 0);
  CHECK(std::ranges::count(states, PageState::deleted) == unlinked);
  CHECK(std::ranges::count(after_reruns, states) == std::ssize(after_reruns));
  CHECK(all_entries(method(), tree.index.context(), tree.index).size() == 90 - dead.size());
}

TEST_CASE("an emptied btree keeps one page a level, at three images a leaf") {
  Tree tree(1000, 100);
  CHECK(vacuum(tree, tids_between(0, 1000)) == 999 + 9);
  CHECK(findings(tree).empty());
  CHECK(tree.meta().fast_root.value == 1000);
  CHECK(tree.meta().fast_level == 0);
  CHECK(tree.index.images < 3200);
}

TEST_CASE("the unlinking below one btree parent touches only that parent and its children") {
  constexpr std::uint32_t kLeaves = 500;
  constexpr std::uint32_t kFanout = 100;
  Tree tree(kLeaves, kFanout);
  const Context context = tree.index.context();
  Swept swept = sweep_all(method(), context, tree.index, tids_between(0, kLeaves));
  for (const std::uint32_t number : {3, 0, 4, 1, 2}) {
    // Every other page is made unreadable, and must come back as it went.
    const BlockNumber parent{1 + kLeaves + number};
    MemoryStore alone;
    alone.pages.resize(context.end.value, Page{});
    const auto own = [&](std::uint32_t block) {
      return block == parent.value ||
             (block > 0 && block <= kLeaves && (block - 1) / kFanout == number);
    };
    for (std::uint32_t block = 0; block < context.end.value; ++block) {
      if (own(block)) alone.pages[block] = tree.index.pages[block];
    }
    CHECK(method().vacuumer->unlink_leaves(context, alone, swept.states, {parent, parent + 1}) ==
          kFanout - 2);
    for (std::uint32_t block = 0; block < context.end.value; ++block) {
      if (own(block)) tree.index.pages[block] = alone.pages[block];
      REQUIRE((own(block) || alone.pages[block].view().is_new()));
    }
    CHECK(findings(tree).empty());
  }
  CHECK(method().vacuumer->restructure(context, tree.index, swept.states, swept.totals) == 9 + 4);
}

TEST_CASE("a btree leaf of items of one size keeps its live ones, in any pattern and layout") {
  std::mt19937 random(GENERATE(range(0U, 40U)));
  const std::size_t size = 8 * (2 + random() % 3);
  const std::uint32_t one_dead_in = std::array{2U, 5U, 40U, 300U}[random() % 4];
  std::vector<Item> items;
  std::vector<Item> kept;
  std::vector<Tid> dead;
  for (OffsetNumber offset = 1; offset <= 220; ++offset) {
    const Tid tid{{7U + offset / 150}, static_cast<OffsetNumber>(offset + 60)};
    Item& entry = items.emplace_back(item(tid, random()));
    entry.resize(size, std::byte{9});
    put(entry, 6, static_cast<std::uint16_t>(size));
    if (offset == 100 || random() % one_dead_in == 0) {
      dead.push_back(tid);
    } else {
      kept.push_back(entry);
    }
  }
  const Special leaf{{}, {}, 0, flag::kLeaf};
  const bool is_in_order = GENERATE(false, true);
  if (!is_in_order) std::swap(items[3], items[200]);
  Page page = page_of(leaf, items);
  if (!is_in_order) {
    const LinePointer early = page.view().line_pointer(4);
    page.set_line_pointer(4, page.view().line_pointer(201));
    page.set_line_pointer(201, early);
  }
  Page edited;
  CHECK(sweep_page(page, dead, edited).removed == dead.size());
  CHECK((edited.bytes == page_of(leaf, kept).bytes));
}

TEST_CASE("btree page deletion stops when asked") {
  Tree tree(100, 10);
  tree.index.interrupt_after = 1;
  CHECK(vacuum(tree, tids_between(0, 100)) == 11);  // one parent and its leaves
  CHECK(findings(tree).empty());
}

TEST_CASE("a btree deletion that the server left half done is finished") {
  // Block 2 is the only child of block 6, to which block 9 no longer has a downlink.
  Tree tree(5, 2);
  REQUIRE(vacuum(tree, {tid_of(0), tid_of(2)}) == 2);
  tree.index.pages[9] = page_of(tree.node({9}).special(), {pivot(0, 4), pivot(7, 0)});
  tree.index.pages[2] = page_of(Special{{}, {4}, 0, flag::kLeaf | flag::kHalfDead}, {pivot(6, 0)});
  CHECK(findings(tree).empty());
  CHECK(vacuum(tree, {}) == 2);
  CHECK(tree.node({6}).has(flag::kDeleted));
  CHECK(findings(tree).empty());
}

TEST_CASE("both halves of an unfinished btree split stay") {
  Tree tree(6, 6);
  tree.drop_downlink(7, 4);
  const bool flagged = GENERATE(true, false);
  if (flagged) tree.edit_special(3, [](Special& page) { page.flags |= flag::kIncompleteSplit; });
  // Without the flag, the downlink is lost.
  const Blocks expected = flagged ? Blocks{} : Blocks{3, 4};
  CHECK(findings(tree) == expected);
  CHECK(vacuum(tree, tids_between(0, 6)) == 3);
  CHECK(!tree.node({3}).has(flag::kDeleted | flag::kHalfDead));
  CHECK(!tree.node({4}).has(flag::kDeleted | flag::kHalfDead));
  CHECK(findings(tree) == expected);
}

TEST_CASE("bad btree links are reported where they are") {
  Tree tree(9, 3);
  SECTION("a left link, which also keeps its neighbour from being deleted") {
    tree.edit_special(5, [](Special& page) { page.left = {1}; });
    CHECK(findings(tree) == Blocks{5});
    CHECK(vacuum(tree, {tid_of(3)}) == 0);
    CHECK(tree.index.records.empty());
  }
  SECTION("a circle") {
    tree.edit_special(5, [](Special& page) { page.right = {2}; });
    CHECK(findings(tree) == Blocks{5});
  }
  SECTION("a zeroed leaf and a wrong level") {
    tree.index.pages[2].bytes.fill(std::byte{0});
    tree.edit_special(12, [](Special& page) { page.level = 2; });
    CHECK(findings(tree) == Blocks{2, 12});
  }
  SECTION("a page outside the tree, and the fast root") {
    tree.index.pages.push_back(tree.index.pages[4]);
    Meta meta = tree.meta();
    meta.fast_root = {14};
    tree.set_meta(meta);
    CHECK(findings(tree) == Blocks{0, 14});
  }
}

TEST_CASE("a sweep's link sum is zero for a sound btree, and for no other") {
  Tree tree(9, 3);
  const auto sum = [&] {
    return sweep_all(method(), tree.index.context(), tree.index, {}).link_sum;
  };
  CHECK(sum() == 0);
  SECTION("after deletions") {
    REQUIRE(vacuum(tree, tids_between(0, 5)) > 0);
    CHECK(sum() == 0);
  }
  SECTION("a sibling link") {
    tree.edit_special(5, [](Special& page) { page.left = {1}; });
    CHECK(sum() != 0);
  }
  SECTION("a lost downlink") {
    Page& parent = tree.index.pages[10];
    parent.set_lower(parent.view().lower() - sizeof(LinePointer));
    CHECK(sum() != 0);
  }
}

TEST_CASE("a mangled btree is refused, or loses exactly its dead entries") {
  Tree tree(12, 3);
  tree.index.pages[12] =
      page_of(tree.node({12}).special(), {posting_list(11, tids_between(7, 13))});
  survives_mutations(method(), tree.index, tids_between(1, 9));
}

TEST_CASE("garbled btree links never hang page deletion, or cost an entry") {
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    Tree tree(20, 3);
    std::vector<Tid> dead = tids_between(0, 20);
    std::erase_if(dead, [&](Tid /*tid*/) { return random() % 5 == 0; });
    const Context context = tree.index.context();
    Swept swept = sweep_all(method(), context, tree.index, dead);
    for (int fault = 0; fault < 4; ++fault) {
      Page& page = tree.index.pages[1 + random() % (context.end.value - 1)];
      const BlockNumber anywhere{static_cast<std::uint32_t>(random() % (context.end.value + 1))};
      const PageView view = page.view();
      if (Node(view).level() > 0 && random() % 2 == 0) {
        store_tid(page.data() + view.upper() + 16 * (random() % view.last_offset()), {anywhere, 1});
      } else {
        store(page.data() + view.special() + (Node(view).is_rightmost() ? 0 : 4 * (random() % 2)),
              BlockNumber{std::max(1U, anywhere.value)});
      }
    }
    findings(tree);
    method().vacuumer->restructure(context, tree.index, swept.states, swept.totals);
    REQUIRE(all_entries(method(), context, tree.index).size() == 20 - dead.size());
  }
}

}  // namespace pgpvac::index::btree
