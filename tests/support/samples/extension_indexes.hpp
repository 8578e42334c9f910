// A small index of each of the methods bloom, ivfflat and HNSW. Row `n` has the TID nth_row(n).
#pragma once

#include "index/bloom/page.hpp"
#include "index/hnsw/page.hpp"
#include "index/ivfflat/page.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index {

inline Tid nth_row(std::size_t n) {
  return {{static_cast<std::uint32_t>(n / 10)}, static_cast<OffsetNumber>(n % 10 + 1)};
}

inline std::vector<Tid> rows_between(std::size_t first, std::size_t end) {
  std::vector<Tid> rows;
  for (std::size_t n = first; n < end; ++n) rows.push_back(nth_row(n));
  return rows;
}

// A page with plain data after its header.
template <typename Special>
Page data_page_of(const Special& special, const Item& data) {
  Page page = page_of(special);
  std::ranges::copy(data, page.data() + kPageHeaderSize);
  page.set_lower(kPageHeaderSize + data.size());
  return page;
}

// A value of the type vector(1).
inline Item vector_of_one(float x) {
  return pack(std::uint32_t{12 * 4}, std::uint32_t{1}, x);
}

namespace bloom {

// Blocks 1 and 2 have six rows each, block 3 is deleted, and block 4 is new.
inline MemoryStore sample() {
  MemoryStore store;
  store.pages = {
      data_page_of(Special{.flags = Special::kMeta},
                   pack(Meta{.end_of_not_full = 1, .signature_words = 1, .not_full = {{{2}}}}))};
  for (const std::size_t first : {0, 6}) {
    Item tuples;
    for (const Tid row : rows_between(first, first + 6))
      append(tuples, pack(on_disk(row), row.offset));
    store.pages.push_back(data_page_of(Special{.tuples = 6}, tuples));
  }
  store.pages.push_back(page_of(Special{.flags = Special::kDeleted}));
  store.pages.push_back(Page{});
  return store;
}

}  // namespace bloom

namespace ivfflat {

// Blocks 1 and 2 have a list each, whose chains are 3, 5 and 4. Those have four rows each, and
// block 6 is new.
inline MemoryStore sample() {
  const auto lists = [](BlockNumber next, const List& list) {
    return page_of(Special{next}, {padded(pack(list, vector_of_one(0)), kMaxAlign)});
  };
  const auto entries = [](BlockNumber next, std::size_t first) {
    constexpr std::uint16_t kInfo = 24 | IndexTuple::kHasVarWidth;
    std::vector<Item> tuples;
    for (const Tid row : rows_between(first, first + 4))
      tuples.push_back(padded(pack(on_disk(row), kInfo, vector_of_one(1)), kMaxAlign));
    return page_of(Special{next}, tuples);
  };
  MemoryStore store;
  store.pages = {data_page_of(Special{}, pack(Meta{.dimensions = 1, .lists = 2})),
                 lists({2}, {{3}, {5}}),
                 lists(kNoBlock, {{4}, {4}}),
                 entries({5}, 0),
                 entries(kNoBlock, 4),
                 entries(kNoBlock, 8),
                 Page{}};
  return store;
}

}  // namespace ivfflat

namespace hnsw {

inline const Handler kL2Distance{"$libdir/vector", "vector_l2_squared_distance"};

inline constexpr std::size_t kElementsPerPage = 4;

inline Tid nth_element(std::size_t n) {
  return {kFirstDataBlock + static_cast<std::uint32_t>(n / kElementsPerPage),
          static_cast<OffsetNumber>(n % kElementsPerPage * 2 + 1)};
}

// Element `n` lies at `n` on a line, and has the rows 2n and 2n + 1. With m = 2, it links to the
// two elements on each side. Every fourth has level 1, and the first is the entry point.
inline MemoryStore line(std::size_t pages) {
  const std::size_t count = pages * kElementsPerPage;
  MemoryStore store;
  store.pages.resize(1);
  make_metapage({.dimensions = 1,
                 .m = 2,
                 .ef_construction = 4,
                 .entry_block = {1},
                 .entry_offset = 1,
                 .entry_level = 1},
                store.pages[0]);
  const auto links = [&](std::size_t n, std::initializer_list<int> steps) {
    Item item;
    for (const int step : steps) {
      if (n + step < count) append(item, on_disk(nth_element(n + step)));
    }
    while (item.size() < steps.size() * kTidSize) append(item, on_disk(kNoTid));
    return item;
  };
  std::vector<Item> tuples;
  for (std::size_t n = 0; n < count; ++n) {
    const auto [block, offset] = nth_element(n);
    const std::uint8_t level = offset == 1 ? 1 : 0;
    Item element = pack(TupleType::element, level);
    put(element, ElementTuple::kNeighborsAt,
        on_disk({block, static_cast<OffsetNumber>(offset + 1)}));
    put(element, ElementTuple::kValueAt, vector_of_one(static_cast<float>(n)));
    ElementTuple::set_rows(element.data(), rows_between(2 * n, 2 * n + 2));
    tuples.push_back(padded(element, kMaxAlign));
    tuples.push_back(
        padded(pack(TupleType::neighbor, std::uint8_t{0}, static_cast<std::uint16_t>(4 + 2 * level),
                    level == 1 ? links(n, {-4, 4}) : Item{}, links(n, {-2, -1, 1, 2})),
               kMaxAlign));
    if (tuples.size() < 2 * kElementsPerPage) continue;
    store.pages.push_back(page_of(Special{n + 1 < count ? block + 1 : kNoBlock}, tuples));
    tuples.clear();
  }
  return store;
}

}  // namespace hnsw
}  // namespace pgpvac::index
