// A small SP-GiST index.
#pragma once

#include "index/spgist/page.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::spgist {

using std::uint16_t;
using std::uint32_t;

inline constexpr uint16_t kHasNullMask = 0x8000;

inline Tid row(uint32_t number) {
  return {{number}, 1};
}

inline Item live(uint32_t number, int next = 0) {
  return pack(uint32_t{24 << 2}, static_cast<uint16_t>(next), on_disk(row(number)), uint32_t{0},
              std::uint64_t{number});
}

inline Item redirect(uint32_t xid) {
  return pack(uint32_t{16 << 2 | 1}, uint16_t{0}, on_disk({{3}, 1}), xid);
}

inline const Item kDead =
    pack(uint32_t{16 << 2 | 2}, uint16_t{0}, on_disk({kNoBlock}), uint32_t{0});
inline const Item kPlaceholder =
    pack(uint32_t{16 << 2 | 3}, uint16_t{0}, on_disk({kNoBlock}), uint32_t{0});

// With a prefix, and a third node that leads nowhere.
inline Item inner(Tid first, Tid second) {
  return pack(uint32_t{8 << 16 | 3 << 3}, uint32_t{40}, std::uint64_t{7}, on_disk(first),
              uint16_t{8}, on_disk(second), uint16_t{8}, on_disk({kNoBlock}), uint16_t{8});
}

inline Page leaf(const std::vector<Item>& items, uint16_t redirects = 0,
                 uint16_t placeholders = 0) {
  return page_of(Special{flag::kLeaf, redirects, placeholders}, items);
}

// Block 3 has the chains 1, 4, 2, 6 and 5. The tree of nulls is a root leaf.
inline MemoryStore tree() {
  MemoryStore store;
  store.pages = {
      page_of(Special{flag::kMeta}), page_of(Special{}, {inner({{3}, 1}, {{3}, 5})}),
      page_of(Special{flag::kLeaf | flag::kNulls}, {live(10), live(11)}),
      leaf({live(1, 4), live(2, 6), kPlaceholder, live(4, 2 | kHasNullMask), live(5), live(6)}, 0,
           1)};
  pgpvac::store(store.pages[0].data() + kPageHeaderSize, kMagic);
  return store;
}

}  // namespace pgpvac::index::spgist
