// Bounds a walk along links between pages: no page is entered twice.
#pragma once

#include <string>
#include <vector>

#include "base/problem.hpp"
#include "format/types.hpp"

namespace pgpvac::index {

Damage bad_link(BlockNumber from, const std::string& message);

class VisitedPages {
 public:
  explicit VisitedPages(BlockNumber end) : visited_(end.value) {}

  // Damage in `from` if `to` is past the end, or was entered before.
  void enter(BlockNumber from, BlockNumber to);

 private:
  std::vector<bool> visited_;
};

}  // namespace pgpvac::index
