// Keeps a walk along the links between pages from running in a circle or past the end of a damaged
// index, by letting it enter each page only once.
#pragma once

#include <string>
#include <vector>

#include "base/problem.hpp"
#include "format/types.hpp"

namespace pgpvac::index {

// The Damage to throw when the page in block `from` has a wrong link.
Damage bad_link(BlockNumber from, const std::string& message);

class VisitedPages {
 public:
  explicit VisitedPages(BlockNumber end) : visited_(end.value) {}

  // Records that the walk follows a link. Throws Damage, located in block `from`, if `to` is past
  // the end of the index or was entered before.
  void enter(BlockNumber from, BlockNumber to);

 private:
  std::vector<bool> visited_;
};

}  // namespace pgpvac::index
