// Small GIN indexes.
#pragma once

#include "index/gin/entry_tuple.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::gin {

using Tids = std::vector<Tid>;

inline Tid row(std::uint32_t number) {
  return {{number}, 1};
}

inline Item encoded(const Tids& tids, ListForm form = ListForm::compressed) {
  Item list(kPageSize);
  list.resize(encode_list(tids, form, list.data()));
  return list;
}

// The key takes four bytes, as a column number and a null category do.
inline Item entry(const Tids& tids, ListForm form = ListForm::compressed) {
  const Item list = encoded(tids, form);
  const auto size = static_cast<std::uint16_t>(align_up(12 + list.size(), kMaxAlign));
  const BlockNumber start{form == ListForm::compressed ? 0x8000000C : 12};
  Item item = pack(on_disk({start, static_cast<OffsetNumber>(tids.size())}),
                   static_cast<std::uint16_t>(0x8000 | size), std::uint32_t{0x030002});
  item.resize(size);
  std::ranges::copy(list, item.begin() + 12);
  return item;
}

inline Page posting_page(Special special, const std::vector<Item>& parts) {
  special.flags |= flag::kData;
  Page page = page_of(special);
  std::byte* end = page.data() + kPostingDataStart;
  for (const Item& part : parts) end = std::ranges::copy(part, end).out;
  if (special.flags != (flag::kData | flag::kLeaf)) page.set_lower(end - page.data());
  return page;
}

inline Page meta_page(const Meta& meta) {
  Page page = page_of(Special{.flags = flag::kMeta});
  store_meta(page, meta);
  return page;
}

// One key with a posting tree: its root is block 2, and the leaf in block n holds row(n).
inline MemoryStore posting_tree(std::uint16_t leaves) {
  MemoryStore store;
  std::vector<Item> downlinks;
  store.pages = {meta_page({}), page_of(Special{.flags = flag::kLeaf}, {tuple_of({{2}, 0xFFFF})}),
                 Page{}};
  for (std::uint32_t block = 3; block < leaves + 3U; ++block) {
    downlinks.push_back(pack(std::rotl(block, 16), on_disk(row(block))));
    const BlockNumber right = block == leaves + 2U ? kNoBlock : BlockNumber{block + 1};
    store.pages.push_back(
        posting_page({right, 0, flag::kLeaf | flag::kCompressed}, {encoded({row(block)})}));
  }
  store.pages[2] = posting_page({.count = leaves}, downlinks);
  return store;
}

// From block 2 on. Rows 1, 4 and 7 span pages.
inline MemoryStore pending_list() {
  const std::vector<std::vector<std::uint32_t>> pages{{1, 1}, {1, 2, 2, 3}, {4}, {4, 4},
                                                      {4, 5}, {6},          {7}, {7, 8}};
  MemoryStore store;
  store.pages = {Page{}, page_of(Special{.flags = flag::kLeaf})};
  for (std::uint32_t i = 0; i < pages.size(); ++i) {
    const bool last = i + 1 == pages.size();
    std::vector<Item> items;
    for (const std::uint32_t number : pages[i]) items.push_back(tuple_of(row(number)));
    Special special{last ? kNoBlock : BlockNumber{i + 3}, 0, flag::kList};
    if (last || pages[i + 1].front() != pages[i].back()) {
      special.flags |= flag::kListFullRow;
      special.count = static_cast<std::uint16_t>(pages[i].back() - pages[i].front() + 1);
    }
    store.pages.push_back(page_of(special, items));
  }
  store.pages[0] = meta_page({{2}, {9}, 8160 - 2 * 20, 8, 8});
  return store;
}

inline Tids without(Tids tids, const Tids& dead) {
  std::erase_if(tids, [&](Tid tid) { return std::ranges::count(dead, tid) > 0; });
  return tids;
}

inline const Tids kSpread{{{0}, 1}, {{0}, 2}, {{0}, 200}, {{70000}, 3}, {{0xFFFFFFFE}, 291}};

inline MemoryStore leaves_of_every_form(const Tids& dead) {
  const Tids some = without(kSpread, dead);
  const Tids others = without({row(5), row(6)}, dead);
  MemoryStore store;
  store.pages = {
      meta_page({}),
      page_of(Special{.flags = flag::kLeaf}, {entry(some), entry({}), tuple_of({{2}, 0xFFFF}),
                                              entry(some, ListForm::plain), entry(others)}),
      posting_page({.flags = flag::kLeaf | flag::kCompressed},
                   {encoded(without({{{0}, 1}, {{0}, 2}}, dead)), encoded(others),
                    encoded(without({row(7), row(9)}, dead))}),
      posting_page({kNoBlock, static_cast<std::uint16_t>(some.size()), flag::kLeaf},
                   {encoded(some, ListForm::plain)})};
  return store;
}

// A key of a larger index, and the way in which its TIDs are stored.
struct SampleKey {
  Tids tids;
  std::size_t tids_per_leaf = 0;  // of its posting tree; zero for a list in the entry tuple
  ListForm form = ListForm::compressed;
  std::size_t size = 16;  // with the tuple's header
};

// Builds an index in which the value of a key is its place in `keys`. Above the leaves of a tree
// there is one page with a single downlink, so all other leaves are halves of unfinished splits.
class SampleIndex {
 public:
  static MemoryStore of(const std::vector<SampleKey>& keys, MemoryStore start = {}) {
    if (start.pages.empty()) start.pages = {meta_page({.version = 2}), Page{}};
    SampleIndex index(start.pages);
    std::vector<std::vector<Item>> leaves(1);
    std::size_t used = 0;
    for (std::uint32_t number = 0; number < keys.size(); ++number) {
      Item tuple = index.entry_of(number, keys[number]);
      if ((used += tuple.size() + sizeof(LinePointer)) > kSpecialStart - kPageHeaderSize) {
        leaves.emplace_back();
        used = tuple.size() + sizeof(LinePointer);
      }
      leaves.back().push_back(std::move(tuple));
    }
    start.pages[1] = page_of(Special{}, {tuple_of({index.end(), 0})});
    for (const auto& tuples : leaves) {
      start.pages.push_back(page_of(index.next_leaf(&tuples == &leaves.back()), tuples));
    }
    return start;
  }

 private:
  explicit SampleIndex(std::vector<Page>& pages) : pages_(pages) {}

  BlockNumber end() const { return {static_cast<std::uint32_t>(pages_.size())}; }

  Special next_leaf(bool is_last) const {
    if (is_last) return {.flags = flag::kLeaf};
    return {.right = end() + 1, .flags = flag::kLeaf | flag::kIncompleteSplit};
  }

  Item entry_of(std::uint32_t number, const SampleKey& key) {
    Item tuple(key.size);
    Tid header{{}, kTreePosting};
    if (key.tids_per_leaf > 0) {
      header.block = add_posting_tree(key);
    } else {
      const std::uint32_t form = key.form == ListForm::compressed ? kCompressedBit : 0;
      header = {{static_cast<std::uint32_t>(key.size) | form},
                static_cast<OffsetNumber>(key.tids.size())};
      append(tuple, encoded(key.tids, key.form));
    }
    tuple = padded(tuple, kMaxAlign);
    put(tuple, 0, on_disk(header), static_cast<std::uint16_t>(tuple.size()), number);
    return tuple;
  }

  BlockNumber add_posting_tree(const SampleKey& key) {
    const BlockNumber root = end();
    if (key.tids.size() > key.tids_per_leaf) {
      pages_.push_back(
          posting_page({.count = 1}, {pack(std::rotl(root.value + 1, 16), on_disk(Tid{}))}));
    }
    std::span<const Tid> rest = key.tids;
    do {
      const std::span<const Tid> own = rest.first(std::min(rest.size(), key.tids_per_leaf));
      rest = rest.subspan(own.size());
      Special special = next_leaf(rest.empty());
      if (key.form == ListForm::plain) special.count = static_cast<std::uint16_t>(own.size());
      if (key.form == ListForm::compressed) special.flags |= flag::kCompressed;
      pages_.push_back(posting_page(special, {encoded({own.begin(), own.end()}, key.form)}));
    } while (!rest.empty());
    return root;
  }

  std::vector<Page>& pages_;
};

}  // namespace pgpvac::index::gin
