// What a run means for the server's cumulative statistics. docs/statistics.md has the rules.
#pragma once

#include "run/treated_tables.hpp"

namespace pgpvac {

// `tables` are in the order in which they were done.
void enter_into_statistics(std::span<const TreatedTable> tables,
                           cumulative::Statistics& statistics);

}  // namespace pgpvac
