// A btree of consecutive integers, and the way the server's scans move through it.
#pragma once

#include "index/btree/meta.hpp"
#include "index/btree/node.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::btree {

inline Tid tid_of(std::uint32_t key) {
  return {{key}, 1};
}

inline std::vector<Tid> tids_between(std::uint32_t first, std::uint32_t end) {
  std::vector<Tid> tids;
  for (std::uint32_t key = first; key < end; ++key) tids.push_back(tid_of(key));
  return tids;
}

inline Item item(Tid header, std::uint64_t key, bool method_bit = false,
                 const std::vector<Tid>& list = {}) {
  Item bytes(align_up(16 + list.size() * kTidSize, kMaxAlign));
  store_tid(bytes.data(), header);
  store(&bytes[6], static_cast<std::uint16_t>(bytes.size() | (method_bit ? 0x2000 : 0)));
  store(&bytes[8], key);
  for (std::size_t i = 0; i < list.size(); ++i) store_tid(&bytes.at(16 + i * kTidSize), list[i]);
  return bytes;
}

inline Item pivot(std::uint32_t child, std::uint64_t key) {
  return item({{child}, 1}, key, true);
}

inline Item posting_list(std::uint64_t key, const std::vector<Tid>& tids) {
  return item({{16}, static_cast<OffsetNumber>(0x2000 | tids.size())}, key, true, tids);
}

// Leaf n is block n + 1, and holds the key n. The higher levels follow in turn.
class Tree {
 public:
  MemoryStore index;

  Tree(std::uint32_t leaves, std::uint32_t fanout) {
    index.pages.push_back(page_of(Special{{}, {}, 0, flag::kMeta}, {}));
    std::uint32_t level = 0;
    std::uint32_t first_child = 0;
    for (std::uint32_t width = 1;; width *= fanout, ++level) {
      const auto first = static_cast<std::uint32_t>(index.pages.size());
      for (std::uint32_t low = 0; low < leaves; low += width) {
        add_page(level, low, std::min(leaves, low + width), leaves, width / fanout, first_child);
      }
      first_child = first;
      if (width >= leaves) break;
    }
    set_meta({0x053162, 4, {first_child}, level, {first_child}, level});
    index.pages[0].set_lower(72);
  }

  Node node(BlockNumber block) const { return Node(index.pages.at(block.value).view()); }
  Meta meta() const { return load<Meta>(index.pages[0].data() + kPageHeaderSize); }
  void set_meta(const Meta& meta) { store(index.pages[0].data() + kPageHeaderSize, meta); }

  template <typename Edit>
  void edit_special(std::uint32_t block, Edit edit) {
    Special special = node({block}).special();
    edit(special);
    store_special(index.pages[block], special);
  }

  // The child's keys go to the left, as before the end of a split.
  void drop_downlink(std::uint32_t parent, OffsetNumber offset) {
    std::vector<Item> items;
    for (OffsetNumber kept = 1; kept <= node({parent}).last(); ++kept) {
      const Bytes bytes = index.pages[parent].view().item(kept, 0);
      if (kept != offset) items.emplace_back(bytes.begin(), bytes.end());
    }
    index.pages[parent] = page_of(node({parent}).special(), items);
  }

  // The leaf on which a search for `key` ends, when it has come as far as `block`.
  BlockNumber search(BlockNumber block, std::uint64_t key) const {
    for (;;) {
      const Node page = node(block);
      if (page.has(flag::kDeleted | flag::kHalfDead) ||
          (!page.is_rightmost() && key >= key_at(page, kHighKey))) {
        block = page.right();
      } else if (page.level() == 0) {
        return block;
      } else {
        OffsetNumber offset = page.first();
        while (offset < page.last() && key >= key_at(page, offset + 1)) ++offset;
        block = page.downlink(offset);
      }
    }
  }

  // Where a backward scan goes from `block`. Nothing where the server would raise an error.
  std::optional<BlockNumber> step_left(BlockNumber block) const {
    while (node(block).has(flag::kDeleted)) block = node(block).right();
    BlockNumber candidate = node(block).left();
    if (candidate == kNoPage) return kNoPage;
    for (int hops = 0; hops <= 4 && candidate != kNoPage; ++hops) {
      const Node page = node(candidate);
      if (!page.has(flag::kDeleted) && page.right() == block) return candidate;
      candidate = page.right();
    }
    return {};
  }

 private:
  static std::uint64_t key_at(const Node& page, OffsetNumber offset) {
    return load<std::uint64_t>(page.page().item(offset, 16).data() + 8);
  }

  void add_page(std::uint32_t level, std::uint32_t low, std::uint32_t high, std::uint32_t leaves,
                std::uint32_t child_width, std::uint32_t first_child) {
    const auto block = static_cast<std::uint32_t>(index.pages.size());
    Special special{{low == 0 ? 0 : block - 1}, {high == leaves ? 0 : block + 1}, level};
    if (level == 0) special.flags |= flag::kLeaf;
    if (low == 0 && high == leaves) special.flags |= flag::kRoot;
    std::vector<Item> items;
    if (high != leaves) items.push_back(pivot(0, high));
    if (level == 0) items.push_back(item(tid_of(low), low));
    for (std::uint32_t key = low; level > 0 && key < high; key += child_width) {
      items.push_back(pivot(first_child + key / child_width, key));
    }
    index.pages.push_back(page_of(special, items));
  }
};

}  // namespace pgpvac::index::btree
