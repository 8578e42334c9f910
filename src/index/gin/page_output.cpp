#include "index/gin/page_output.hpp"

#include <algorithm>

namespace pgpvac::index::gin {

void start_page(Page& page, std::uint16_t flags) {
  page.initialise(sizeof(Special));
  store_special(page, Special{.flags = flags});
}

BlockNumber PageOutput::take_block() {
  const BlockNumber block = end();
  if (block == kNoBlock) {
    throw Damage(ProblemCode::index_structure,
                 "the new index would be larger than a relation can be");
  }
  ++blocks_taken_;
  return block;
}

Page& PageOutput::add(BlockNumber block, const Page& page) {
  destinations_.push_back({block, static_cast<std::uint32_t>(pages_.size())});
  return pages_.emplace_back(page);
}

void PageOutput::add(BlockNumber block, const Page& page, BlockNumber right) {
  Page& copy = add(block, page);
  auto special = load_special<Special>(copy.view());
  special.right = right;
  store_special(copy, special);
}

void PageOutput::write(storage::NewPages& new_pages) {
  // Pages are not finished in the order of their blocks, but neighbours can share one write.
  std::ranges::sort(destinations_, {}, &Destination::block);
  for (const Destination& destination : destinations_) {
    new_pages.draft() = pages_[destination.page];
    new_pages.commit_draft(destination.block);
  }
  destinations_.clear();
  pages_.clear();
}

}  // namespace pgpvac::index::gin
