// Small GIN indexes.
#pragma once

#include "index/gin/page.hpp"
#include "index/gin/posting_list.hpp"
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

}  // namespace pgpvac::index::gin
