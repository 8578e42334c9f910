// Grows a tree from the bottom up, in the OpenLevels of new_trees.hpp. `Pages` says how to start,
// fill, link and write the pages of one kind of tree, and how to make a downlink to one of them.
#pragma once

#include "index/gin/page_output.hpp"

namespace pgpvac::index::gin {

template <typename Pages>
class LevelBuilder {
 public:
  LevelBuilder(typename Pages::Levels& levels, PageOutput& output, Pages pages = {})
      : levels_(levels), output_(output), pages_(pages) {}

  void add_level() {
    Pages::start(levels_.pages.at(levels_.height), levels_.height == 0);
    ++levels_.height;
  }

  void add(std::size_t level, Bytes item) {
    if (level == levels_.height) add_level();
    while (!Pages::try_add(levels_.pages[level], item)) open_next_page(level);
  }

  // Finishes a level's open page, and starts its right sibling.
  void open_next_page(std::size_t level) {
    if (is_top(level)) levels_.blocks[level] = output_.take_block();
    const BlockNumber right = output_.take_block();
    finish_page(level, right);
    Pages::start(levels_.pages[level], level == 0);
    Pages::set_left(levels_.pages[level], levels_.blocks[level]);
    levels_.blocks[level] = right;
  }

  // Finishes all open pages, and leaves an empty tree behind.
  void finish(BlockNumber root) {
    std::size_t level = 0;
    for (; !is_top(level); ++level) finish_page(level, kNoBlock);  // this may add a level
    Pages::write(output_, root, levels_.pages[level], kNoBlock);
    ++levels_.finished_pages;
    levels_.height = 0;
  }

 private:
  bool is_top(std::size_t level) const { return level + 1 == levels_.height; }

  void finish_page(std::size_t level, BlockNumber right) {
    const BlockNumber block = levels_.blocks[level];
    Pages::write(output_, block, levels_.pages[level], right);
    ++levels_.finished_pages;
    typename Pages::DownlinkBuffer buffer;
    add(level + 1, pages_.downlink_to(block, levels_.pages[level].view(), buffer));
  }

  typename Pages::Levels& levels_;
  PageOutput& output_;
  Pages pages_;
};

}  // namespace pgpvac::index::gin
