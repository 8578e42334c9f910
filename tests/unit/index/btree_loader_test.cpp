// The loader and the inserter, on trees in memory. A real server judges them in
// tests/integration/rewrite.
#include "index/btree/btree.hpp"
#include "index/btree/inserter.hpp"
#include "index_checks.hpp"
#include "support/samples/btree.hpp"
#include "support/samples/rewriting.hpp"

namespace pgpvac::index::btree {
namespace {

const Definition kOneKey{.columns = {{8, 8}}, .key_columns = 1};

std::set<Tid> every_nth_row(std::uint32_t rows, std::uint32_t step) {
  std::set<Tid> staying;
  for (std::uint32_t key = 0; key < rows; key += step) staying.insert(tid_of(key));
  return staying;
}

Rewritten load_anew(Tree& tree, const MovedRows& moved, std::size_t workers = 1,
                    const Definition& definition = kOneKey) {
  return rewrite_index(method(), tree.index.context(), tree.index, definition, moved.map(),
                       workers);
}

Meta meta_of(MemoryStore& index) {
  Page page;
  return read_meta(index, page);
}

// Its leaves from left to right.
std::vector<Node> leaves_of(MemoryStore& index) {
  const auto node = [&](BlockNumber block) { return Node(index.pages.at(block.value).view()); };
  Node leaf = node(meta_of(index).root);
  while (leaf.level() > 0) leaf = node(leaf.downlink(leaf.first()));
  std::vector<Node> leaves{leaf};
  while (!leaves.back().is_rightmost()) leaves.push_back(node(leaves.back().right()));
  return leaves;
}

std::vector<Tid> tids_in_order(MemoryStore& index) {
  std::vector<Tid> tids;
  for (const Node& leaf : leaves_of(index)) {
    TidBatch batch;
    collect_heap_tids(leaf, batch);
    tids.insert(tids.end(), batch.tids().begin(), batch.tids().end());
  }
  return tids;
}

std::vector<Tid> new_places(const std::set<Tid>& staying, const MovedRows& moved) {
  std::vector<Tid> tids;
  tids.reserve(staying.size());
  for (const Tid tid : staying) tids.push_back(moved.map().find(tid));
  return tids;
}

// A store that grows, as a file does.
class GrowingStore final : public PageStore {
 public:
  explicit GrowingStore(MemoryStore& store) : store_(store) {}
  void read(BlockNumber block, Page& into) override { store_.read(block, into); }
  void commit(const WalRecordSpec& record, std::span<const PageEdit> edits) override {
    for (const PageEdit& edit : edits)
      store_.pages.resize(std::max<std::size_t>(store_.pages.size(), edit.block.value + 1));
    store_.commit(record, edits);
  }
  bool interrupted() const override { return false; }

 private:
  MemoryStore& store_;
};

}  // namespace

TEST_CASE("btree: a new tree is packed and sound, and the same for any number of workers") {
  Tree tree(1500, 50);
  const std::set<Tid> staying = every_nth_row(1500, 2);
  const MovedRows moved(staying, 100);
  Rewritten alone = load_anew(tree, moved);
  CHECK(alone.link_sum == 0);
  CHECK((alone.kept == 750 && alone.removed == 750));
  CHECK(unsound_blocks(method(), alone.store).empty());
  CHECK((tids_in_order(alone.store) == new_places(staying, moved)));
  CHECK(leaves_of(alone.store).size() == 3);  // 366 entries fill nine tenths of a page

  const Rewritten together = load_anew(tree, moved, 5);
  CHECK(
      std::ranges::equal(alone.store.pages, together.store.pages, {}, &Page::bytes, &Page::bytes));
}

TEST_CASE("btree: the loader reaches a leaf that has no downlink") {
  Tree tree(100, 50);
  tree.drop_downlink(101, 34);  // the first leaf of the second task
  tree.edit_special(32, [](Special& special) { special.flags |= flag::kIncompleteSplit; });
  const std::set<Tid> staying = every_nth_row(100, 1);
  const MovedRows moved(staying, 7);
  Rewritten result = load_anew(tree, moved, 3);
  CHECK((tids_in_order(result.store) == new_places(staying, moved)));
}

TEST_CASE("btree: without rows only the metapage is left") {
  Tree tree(40, 50);
  Rewritten result = load_anew(tree, MovedRows({}, 1));
  CHECK(result.store.pages.size() == 1);
  CHECK(meta_of(result.store).root == kNoPage);
}

TEST_CASE(
    "btree: a pivot repeats the left entry with its TID, unless the tree is of an old version") {
  const std::uint32_t version = GENERATE(2, 3, 4);
  Tree tree(400, 50);
  Meta meta = tree.meta();
  meta.version = version;
  tree.set_meta(meta);
  Rewritten result = load_anew(tree, MovedRows(every_nth_row(400, 1), 100));
  CHECK(meta_of(result.store).version == version);

  const Node left = leaves_of(result.store).front();
  const IndexTuple high_key(left.page(), kHighKey);
  const std::uint64_t last_key = left.item_count() - 1;
  CHECK(load<std::uint64_t>(high_key.from_first_value().data()) ==
        last_key + (version < 4 ? 1 : 0));
  const auto last_tid = std::optional(IndexTuple(left.page(), left.last()).tid());
  CHECK((Pivot::heap_tid(high_key) == (version < 4 ? std::nullopt : last_tid)));
}

TEST_CASE("btree: values whose bytes differ do not shorten a pivot if they may be equal") {
  const auto text_entry = [](std::string_view text, std::uint32_t row) {
    Item entry = pack(on_disk(tid_of(row)), std::uint16_t{16 | IndexTuple::kHasVarWidth},
                      static_cast<std::uint8_t>((text.size() + 1) << 1 | 1), text);
    entry.resize(16);
    return entry;
  };
  const std::array<ColumnLayout, 1> columns{{{ColumnLayout::kVarlena, 4}}};
  const auto has_tid = [&](std::string_view left, std::string_view right) {
    const Pivot pivot(IndexTuple(text_entry(left, 1).data()),
                      IndexTuple(text_entry(right, 2).data()),
                      {.columns = columns, .has_equal_images = true});
    return Pivot::heap_tid(IndexTuple(pivot.bytes().data())).has_value();
  };
  CHECK_FALSE(has_tid("a", "b"));
  CHECK(has_tid("a", "a"));
  CHECK(has_tid("a", "a  "));  // equal as bpchar
}

TEST_CASE("btree: the loader ends in Damage where the links are wrong") {
  const std::uint32_t wrong_right = GENERATE(0, 1, 5, 40, 101, 5000);
  Tree tree(100, 50);
  tree.edit_special(5, [&](Special& special) { special.right = {wrong_right}; });
  CHECK_THROWS_AS(load_anew(tree, MovedRows(every_nth_row(100, 1), 7)), Damage);
}

TEST_CASE("btree: insertions split pages up to the root, and each record leaves a sound tree") {
  Tree tree(1, 50);
  const std::string long_name(60, 'n');
  std::vector<Tid> wanted;
  tree.index.pages[1] = page_of(Special{{}, {}, 0, flag::kLeaf | flag::kRoot});
  tree.index.after_record = [&] {
    if (tree.index.records.size() % 16 == 1) REQUIRE(unsound_blocks(method(), tree.index).empty());
  };
  GrowingStore store(tree.index);
  Inserter inserter(store, {2});
  constexpr std::uint32_t kRows = 9001;
  for (std::uint32_t i = 0; i < kRows; ++i) {
    const std::uint32_t row = i * 4001 % kRows;
    inserter.insert(std::array<KeyValue, 2>{long_name, Oid{row / 2}}, tid_of(row));
    wanted.push_back(tid_of(i));
  }
  inserter.flush();
  CHECK(meta_of(tree.index).level == 2);
  CHECK(unsound_blocks(method(), tree.index).empty());
  CHECK((tids_in_order(tree.index) == wanted));
}

TEST_CASE("btree: an insertion into the range of a posting list cuts that in two") {
  Tree tree(1, 50);
  tree.index.pages[1] = page_of(Special{{}, {}, 0, flag::kLeaf | flag::kRoot},
                                {posting_list(7, {tid_of(1), tid_of(3), tid_of(4)})});
  Inserter inserter(tree.index, {2});
  inserter.insert(std::array<KeyValue, 1>{Oid{7}}, tid_of(2));
  inserter.flush();
  CHECK((tids_in_order(tree.index) == tids_between(1, 5)));
}

}  // namespace pgpvac::index::btree
