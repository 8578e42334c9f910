// A small GiST index.
#pragma once

#include "index/gist/page.hpp"
#include "support/samples/memory_store.hpp"

namespace pgpvac::index::gist {

inline Item downlink(std::uint32_t block) {
  return tuple_of({{block}, 0xFFFF});
}

// The root has the children 1 and 2. Block 1 has the leaves 3 and 4, block 2 all later ones.
// The leaf in block n holds the TIDs (n,1) and (n,2).
inline MemoryStore tree(std::uint32_t blocks) {
  MemoryStore store;
  store.pages = {page_of(Special{}, {downlink(1), downlink(2)}),
                 page_of(Special{}, {downlink(3), downlink(4)}), Page{}};
  std::vector<Item> downlinks;
  for (BlockNumber block{3}; block.value < blocks; ++block) {
    store.pages.push_back(
        page_of(Special{77, {3}, flag::kLeaf}, {tuple_of({block, 1}), tuple_of({block, 2})}));
    if (block.value > 4) downlinks.push_back(downlink(block.value));
  }
  store.pages[2] = page_of(Special{}, downlinks);
  return store;
}

}  // namespace pgpvac::index::gist
