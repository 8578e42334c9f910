// The speed-ups over the server's VACUUM, as a bar chart.
#pragma once

#include "bench/figures.hpp"

namespace pgpvac::bench {

// A table whose title starts so becomes a panel. Its last two columns are the speed-ups with WAL
// and without.
inline const std::string kChartedTitle = "Vacuum on the ";

std::string speed_up_svg(const std::vector<Table>& tables);

}  // namespace pgpvac::bench
