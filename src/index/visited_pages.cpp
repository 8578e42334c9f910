#include "index/visited_pages.hpp"

#include <fmt/core.h>

namespace pgpvac::index {

Damage bad_link(BlockNumber from, const std::string& message) {
  return {ProblemCode::index_structure, message, {}, from.value};
}

void VisitedPages::enter(BlockNumber from, BlockNumber to) {
  if (to.value >= visited_.size()) {
    throw bad_link(from, fmt::format("a link leads to block {}, but the index has {} pages",
                                     to.value, visited_.size()));
  }
  if (visited_[to.value]) {
    throw bad_link(from, fmt::format("a second link leads to block {}", to.value));
  }
  visited_[to.value] = true;
}

}  // namespace pgpvac::index
