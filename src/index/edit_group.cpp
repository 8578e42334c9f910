#include "index/edit_group.hpp"

#include <algorithm>

#include "index/visited_pages.hpp"

namespace pgpvac::index {

Page& EditGroup::add(BlockNumber block, std::optional<std::uint8_t> id) {
  if (edits_.size() == pages_.size() ||
      std::ranges::find(edits_, block, &PageEdit::block) != edits_.end()) {
    throw bad_link(block, "the links around this page run in a circle");
  }
  Page& page = pages_[edits_.size()];
  edits_.push_back({block, &page, id.value_or(static_cast<std::uint8_t>(edits_.size()))});
  return page;
}

Page& EditGroup::read(BlockNumber block, std::optional<std::uint8_t> id) {
  Page& page = add(block, id);
  store_.read(block, page);
  return page;
}

}  // namespace pgpvac::index
