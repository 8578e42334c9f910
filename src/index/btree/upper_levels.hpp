// The internal pages of a btree that is built from left to right.
//
// Each level has one open page. When a page of the level below is closed, its high key becomes the
// downlink to the page that follows it. If that does not fit, the open page is closed in turn. Its
// last downlink then moves to a new open page, and leaves its key behind as the high key.
#pragma once

#include <vector>

#include "index/btree/pivot.hpp"

namespace pgpvac::index::btree {

// What a page has for its items and their line pointers.
inline constexpr std::size_t kItemRoom = kPageSize - kPageHeaderSize - sizeof(Special);

// The rightmost page of a level so far. Its items lie back to back.
struct OpenPage {
  BlockNumber block;
  BlockNumber left;
  std::uint32_t item_count;
  std::uint32_t item_bytes;
  std::array<std::byte, kItemRoom> items;

  Bytes bytes() const { return Bytes(items).first(item_bytes); }
};

// Makes a page of `items`, which lie back to back as EntryRun::starts() describes. The rightmost
// page has an empty `high_key`.
void build_page(Page& page, const Special& special, Bytes high_key, Bytes items,
                std::span<const std::uint32_t> starts);
void build_page(Page& page, const Special& special, Bytes high_key, const OpenPage& open);

struct BuiltPage {
  BlockNumber block;
  Page page{};
};

// It lies in Load::state, and starts out as zero bytes.
class UpperLevels {
 public:
  // The next block of the index, after the metapage.
  BlockNumber allocate() { return {++last_block_}; }

  // Says that the leaf `closed`, with that high key, is followed by the leaf `next`. The internal
  // pages that this completes are added to `built`.
  void add_leaf(BlockNumber closed, const Pivot& high_key, BlockNumber next,
                std::vector<BuiltPage>& built);

  // The level of the root. It is zero for as long as there is only one leaf.
  std::uint32_t height() const { return height_; }
  // For a height above zero: adds the open pages to `built`, and returns the root.
  BlockNumber finish(std::vector<BuiltPage>& built) const;

 private:
  // Each closed page has at least two children, so this many serve any number of blocks.
  static constexpr std::size_t kMostLevels = 32;

  std::uint32_t last_block_;
  std::uint32_t height_;
  std::array<OpenPage, kMostLevels> levels_;  // from level 1 on
};

}  // namespace pgpvac::index::btree
