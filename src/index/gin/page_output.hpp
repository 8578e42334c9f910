// The pages of a new index: starting and filling them, numbering them, and keeping the finished
// ones until their task may write them.
#pragma once

#include <vector>

#include "index/gin/page.hpp"

namespace pgpvac::index::gin {

// Makes an empty page with these flags.
void start_page(Page& page, std::uint16_t flags);

inline std::size_t free_bytes(PageView page) {
  return page.upper() - page.lower();
}

// Appends an index tuple to a page that start_page() made, or returns false if it does not fit.
inline bool try_add_tuple(Page& page, Bytes tuple) {
  const std::size_t size = align_up(tuple.size(), kMaxAlign);
  if (sizeof(LinePointer) + size > free_bytes(page.view())) return false;
  const std::size_t lower = page.view().lower();
  const std::size_t upper = page.view().upper() - size;
  std::memcpy(page.data() + upper, tuple.data(), tuple.size());
  store(page.data() + lower, LinePointer::make(LineState::normal, upper, tuple.size()));
  page.set_lower(lower + sizeof(LinePointer));
  page.set_upper(upper);
  return true;
}

// Each worker has its own. Only write() may be called outside of the stage place().
class PageOutput {
 public:
  // `blocks_taken` is shared by all tasks. It does not count the metapage and the root.
  explicit PageOutput(std::uint32_t& blocks_taken) : blocks_taken_(blocks_taken) {}

  // A block for a page that this task or a later one will add.
  BlockNumber take_block();
  BlockNumber end() const { return kRootBlock + 1 + blocks_taken_; }

  // Keeps a copy of the page, and returns that copy.
  Page& add(BlockNumber block, const Page& page);
  // Also gives the copy `right` as its right link.
  void add(BlockNumber block, const Page& page, BlockNumber right);

  // Writes the pages that were added since the last call.
  void write(storage::NewPages& new_pages);

 private:
  struct Destination {
    BlockNumber block;
    std::uint32_t page;  // its place in pages_
  };

  std::uint32_t& blocks_taken_;
  std::vector<Page> pages_;
  std::vector<Destination> destinations_;
};

}  // namespace pgpvac::index::gin
