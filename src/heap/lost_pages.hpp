// Pages of a table that are gone, although its indexes or maps still refer to them.
//
// A page of zeros is not damage by itself: the server extends a table with such pages and fills
// them later. Nor does a file record how long it should be. Only an index entry or a map entry for
// the page shows that rows were lost.
#pragma once

#include <algorithm>

#include "base/problem.hpp"
#include "format/types.hpp"

namespace pgpvac::heap {

struct LostPages {
  BlockNumber first;
  std::uint32_t zeroed = 0;  // pages of zeros; if there are none, the file ends at `first`
  std::uint64_t rows = 0;    // how many entries of one index lead there, or zero if unknown

  Damage damage() const;
  // How many problems this counts as in a report.
  std::uint64_t count() const { return std::max<std::uint64_t>({rows, zeroed, 1}); }
};

}  // namespace pgpvac::heap
