// How the pages of an entry tree and its posting trees give away their links. RUM has GIN's trees
// on pages of another layout, so the walks over those trees take the layout as an argument.
#pragma once

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

struct Siblings {
  std::optional<BlockNumber> left;  // GIN has no left links
  BlockNumber right;
  bool may_be_mid_split;  // so that the right sibling may lack its downlink
};

// The functions are like those of the same names in page.hpp.
struct TreeFormat {
  Meta (*read_meta)(PageSource& pages, Page& page);
  Role (*read_page)(PageSource& pages, BlockNumber block, Page& into);
  void (*append_children)(PageView page, std::vector<BlockNumber>& children);
  Siblings (*siblings_of)(PageView page);
};

inline constexpr TreeFormat kGinTrees{
    read_meta, read_page, append_children, [](PageView page) {
      const auto special = load_special<Special>(page);
      return Siblings{std::nullopt, special.right, special.has(flag::kIncompleteSplit)};
    }};

}  // namespace pgpvac::index::gin
