// A hash index of two buckets.
#pragma once

#include "index/hash/hash.hpp"
#include "index/hash/layout.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::hash {

using Blocks = std::vector<std::uint32_t>;
inline constexpr std::uint32_t kBitmapBlock = 3;

// Two buckets in blocks 1 and 2, the bitmap, and overflow pages of bucket 0 from block 4.
// A tuple's heap block is its hash.
class Table {
 public:
  MemoryStore index;

  explicit Table(const std::vector<std::uint32_t>& tuples_in_page) {
    const auto overflow = static_cast<std::uint32_t>(tuples_in_page.size() - 1);
    index.pages.resize(4 + overflow);
    Meta meta{0x6440640, 4, 0, 307, 8152, 4096, 15, 1, 3, 1, 1, overflow + 1, 1};
    meta.spares[1] = overflow + 1;
    meta.bitmap_blocks[0] = kBitmapBlock;
    store(fill(0, {.flags = 8}, {}).data() + kPageHeaderSize, meta);
    fill(2, {{1}, kNoBlock, 1, 2}, {1, 3});
    fill(kBitmapBlock, {.flags = 4}, {});
    std::fill_n(index.pages[kBitmapBlock].data() + kPageHeaderSize, 4096, std::byte{0xFF});

    const auto block = [&](std::uint32_t n) {
      return n > overflow ? kNoBlock : BlockNumber{n == 0 ? 1 : 3 + n};
    };
    for (std::uint32_t n = 0; n <= overflow; ++n) {
      Blocks hashes;
      for (std::uint32_t i = 0; i < tuples_in_page[n]; ++i) hashes.push_back(i * 32 + n * 2);
      const std::uint16_t type = n == 0 ? 2 : 1;
      fill(block(n).value, {block(n == 0 ? 0 : n - 1), block(n + 1), 0, type}, hashes);
    }
  }

  Page& fill(std::uint32_t block, const Special& special, const Blocks& hashes) {
    std::vector<Item> tuples;
    for (const std::uint32_t hash : hashes) {
      tuples.push_back(pack(on_disk({{hash}, 1}), std::uint16_t{kTupleSize}, std::uint64_t{hash}));
    }
    index.pages[block] = page_of(special, tuples);
    return index.pages[block];
  }

  Meta meta() { return read_meta(index.context(), index); }
  std::uint32_t vacuum(const std::vector<Tid>& dead = {}) {
    return sweep_and_restructure(method(), index.context(), index, dead);
  }

  // What a scan finds along the bucket's chain, whose pages must each be sorted.
  Blocks scan(std::uint32_t bucket) {
    Blocks hashes;
    for (const ChainLink& link : read_bucket(index, meta(), bucket).chain) {
      std::vector<Entry> entries;
      method().verifier->list_entries(index.context(), link.block,
                                      index.pages[link.block.value].view(), entries);
      ensure(std::ranges::is_sorted(entries, {}, &Entry::heap_tid), "a page is sorted by hash");
      for (const Entry& entry : entries) hashes.push_back(entry.heap_tid.block.value);
    }
    std::ranges::sort(hashes);
    return hashes;
  }

  int free_bits() const {
    return std::popcount(~load<std::uint64_t>(index.pages[kBitmapBlock].data() + kPageHeaderSize));
  }
};

}  // namespace pgpvac::index::hash
