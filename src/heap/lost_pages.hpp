// Pages of a table that are gone, although its indexes or maps remember them.
//
// A page of zeros is nothing wrong by itself: the server extends a table with them, and uses them
// later. Neither is a short file. So only such a witness shows that rows were lost.
#pragma once

#include <algorithm>

#include "base/problem.hpp"
#include "format/types.hpp"

namespace pgpvac::heap {

struct LostPages {
  BlockNumber first;
  std::uint32_t zeroed = 0;  // none: the file is cut off at `first`
  std::uint64_t rows = 0;    // that one index leads to; zero if no index tells their number

  Damage damage() const;
  // For how many problems it stands.
  std::uint64_t count() const { return std::max<std::uint64_t>({rows, zeroed, 1}); }
};

}  // namespace pgpvac::heap
