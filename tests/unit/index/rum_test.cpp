#include "support/samples/rum.hpp"

#include "index/rum/posting_leaf.hpp"
#include "support/catch.hpp"

namespace pgpvac::index::rum {
namespace {

std::vector<Tid> rum_entries_without(const Sample& sample, const std::vector<Tid>& dead) {
  std::vector<Tid> left = sample.entries();
  std::erase_if(left, [&](Tid tid) { return std::ranges::binary_search(dead, tid); });
  return left;
}

// The leaves of posting trees that lie between two siblings, in block order.
std::vector<std::size_t> rum_middle_leaves(const Sample& sample) {
  std::vector<std::size_t> blocks;
  for (std::size_t block = 0; block < sample.store.pages.size(); ++block) {
    const auto special = load_special<Special>(sample.store.pages[block].view());
    if (special.flags == (flag::kData | flag::kLeaf) && special.left != kNoBlock &&
        special.right != kNoBlock)
      blocks.push_back(block);
  }
  return blocks;
}

bool rum_has_empty_middle_leaf(const Sample& sample) {
  return std::ranges::any_of(rum_middle_leaves(sample), [&](std::size_t block) {
    return load_special<Special>(sample.store.pages[block].view()).count == 0;
  });
}

}  // namespace

TEST_CASE("RUM: an item is encoded as the extension does it") {
  const ItemFormat format{.info = {ColumnLayout::kVarlena, 4}};
  const Item long_value = pack(std::uint32_t{5 << 2}, std::uint8_t{9});
  const Item short_value = pack(std::uint8_t{2 << 1 | 1}, std::uint8_t{7});
  const std::vector<ListItem> items{
      {{{0}, 1}, {}}, {{{130}, 64}, long_value}, {{{130}, 65}, short_value}};
  Item room(18, std::byte{0xAA});
  ListEnd end;
  for (const ListItem& item : items) REQUIRE(try_append(item, format, room, end));
  CHECK(room == pack(std::to_array<std::uint8_t>(
                    {0, 0x41, 0x82, 1, 0xC0, 0, 0, 0, 20, 0, 0, 0, 9, 0, 0xC1, 0, 5, 7})));
  CHECK_FALSE(try_append({{{131}, 1}, {}}, format, room, end));

  ListReader reader(room, format);
  for (const ListItem& item : items) {
    REQUIRE(reader.advance());
    CHECK((reader.item().tid == item.tid && std::ranges::equal(reader.item().info, item.info)));
  }
  CHECK_FALSE(reader.advance());
}

TEST_CASE("RUM: an index whose layout is in doubt is left alone") {
  const Handler handler{"$libdir/rum", "rumhandler"};
  IndexDescription index = four_columns(true);
  REQUIRE(find_access_method(handler, index) == &method());
  SECTION("another library's config function") {
    index.columns[0].support_functions[6].library = "$libdir/other";
  }
  SECTION("a config function of a later release") {
    index.columns[0] = column_with("w", "rum_new_config");
  }
  SECTION("an option of a later release") {
    index.options["compress"] = "at";
  }
  SECTION("an attached column that the index lacks") {
    index.options["attach"] = "gone";
  }
  SECTION("a carrier with information of its own") {
    index.options["to"] = "words";
  }
  SECTION("an order by a type that is not passed by value") {
    index.columns[2].by_value = false;
  }
  SECTION("lost catalog rows") {
    index = {};
  }
  CHECK(find_access_method(handler, index) == nullptr);
  CHECK_FALSE(index::obstacle_in(handler, index).empty());
}

TEST_CASE("RUM: a leaf that reads differently under two columns is not edited") {
  // As a varlena the first value is padded; as an int4 it would stay where it is.
  Sample sample(false, {});
  const Item value = pack(std::uint32_t{4 << 2});
  const ItemFormat format{.info = {4, 1}};
  Page leaf;
  start_page(leaf, flag::kData | flag::kLeaf);
  ListEnd list;
  REQUIRE(try_append({{{0}, 1}, {}}, format, leaf_room(leaf), list));
  REQUIRE(try_append({{{0}, 2}, value}, format, leaf_room(leaf), list));
  seal_leaf(leaf, format, list);
  PageItems items(leaf.view());
  CHECK_NOTHROW(decode_posting_leaf(leaf.view(), format, items));
  CHECK_THROWS_AS(decode_posting_leaf(leaf.view(), Layout(sample.context()), items), Damage);

  // Alone on its leaf, the item is never moved.
  list = {};
  REQUIRE(try_append({{{0}, 2}, value}, format, leaf_room(leaf), list));
  seal_leaf(leaf, format, list);
  CHECK_NOTHROW(decode_posting_leaf(leaf.view(), Layout(sample.context()), items));
}

TEST_CASE("RUM: no record of a vacuum leaves a wrong link, or an empty leaf inside a tree") {
  // Four or five rows fill a leaf, so the tree has three levels, and two inner pages go too.
  Sample sample(false, {{1, 4000, 3000}});
  const std::vector<Tid> dead = rows_between(30, 3900);
  const std::vector<Tid> live = rum_entries_without(sample, dead);
  const std::size_t leaves = rum_middle_leaves(sample).size();
  sample.store.after_record = [&] {
    REQUIRE_NOTHROW(sample.verify());
    REQUIRE_FALSE(rum_has_empty_middle_leaf(sample));
  };
  const std::uint32_t unlinked = sample.vacuum(dead);
  CHECK(unlinked == leaves - rum_middle_leaves(sample).size() + 2);
  CHECK(sample.entries() == live);
}

TEST_CASE("RUM: the halves of a split that lacks its downlink are never emptied") {
  Sample sample(false, {{1, 260}});
  const std::vector<std::size_t> middle = rum_middle_leaves(sample);
  REQUIRE(middle.size() == 3);
  Page& root = sample.store.pages.back();
  std::byte* const third = root.data() + kPostingDataStart + 2 * sizeof(Downlink);
  std::memmove(third, third + sizeof(Downlink), 2 * sizeof(Downlink));
  root.set_lower(root.view().lower() - sizeof(Downlink));
  change_special(root, [](Special& special) { --special.count; });
  REQUIRE_NOTHROW(sample.verify());

  CHECK_THROWS_AS(sample.vacuum(rows_between(0, 260)), Damage);
  CHECK_FALSE(rum_has_empty_middle_leaf(sample));
  CHECK_NOTHROW(sample.verify());
}

TEST_CASE("RUM: damage is noticed") {
  Sample sample = every_form(false);
  Page& leaf = sample.store.pages[rum_middle_leaves(sample).front()];
  SECTION("another version") {
    store_meta(sample.store.pages[0], {.version = Meta::kVersion + 1});
  }
  SECTION("a pending list") {
    store_meta(sample.store.pages[0], {.pending_head = {3}});
  }
  SECTION("a wrong left link") {
    change_special(leaf, [](Special& special) { special.left = kRootBlock; });
  }
  SECTION("a wrong count") {
    change_special(leaf, [](Special& special) { --special.count; });
  }
  SECTION("a TID that the signposts contradict") {
    leaf.bytes[kPostingDataStart] ^= std::byte{1};
  }
  SECTION("a list that does not fill its tuple") {
    Page& root = sample.store.pages[kRootBlock.value];
    store_tid(root.data() + root.view().line_pointer(1).position(), {{24}, 2});
  }
  CHECK_THROWS_AS((sample.verify(), sample.entries()), Damage);
}

TEST_CASE("RUM: a vacuum and a rewrite keep exactly the live entries") {
  for (const bool orders_by_attached : {false, true}) {
    Sample sample(orders_by_attached,
                  {{1, 9}, {1, 900, 2000}, {2, 900}, {3, 40}, {4, 900, 0, true}});
    std::vector<Tid> dead;
    std::set<Tid> staying;
    for (std::uint32_t row = 0; row < 900; ++row) {
      if (row % 2 == 0 || (row > 100 && row < 800)) {
        dead.push_back(row_at(row));
      } else {
        staying.insert(row_at(row));
      }
    }
    const std::vector<Tid> live = rum_entries_without(sample, dead);
    const MovedRows rows(staying, 3, 70000);
    std::vector<Tid> moved(live.size());
    std::ranges::transform(live, moved.begin(), [&](Tid tid) { return rows.map().find(tid); });

    Sample rewritten = sample;
    const Rewritten alone = rewrite_index(method(), sample.context(), sample.store, {}, rows.map());
    rewritten.store =
        rewrite_index(method(), sample.context(), sample.store, {}, rows.map(), 3).store;
    CHECK(alone.tasks > 3);
    CHECK(std::ranges::equal(alone.store.pages, rewritten.store.pages, {}, &Page::bytes,
                             &Page::bytes));
    CHECK_NOTHROW(rewritten.verify());
    CHECK(rewritten.entries() == moved);

    CHECK(sample.vacuum(dead) > 0);
    CHECK_NOTHROW(sample.verify());
    CHECK(sample.entries() == live);
  }
}

}  // namespace pgpvac::index::rum
