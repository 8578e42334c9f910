// From the workers' tallies to the new figures in pg_class and in the cumulative statistics.
#pragma once

#include "modes/vacuum/catalog_update.hpp"
#include "modes/vacuum/result.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// For the tables that were finished, and their indexes that were cleaned.
NewStatistics new_statistics(const cluster::Cluster& cluster, const Plan& plan,
                             const Tallies& tallies);

// For the tables that were finished.
RowsByTable count_rows(const Plan& plan, const Tallies& tallies);

}  // namespace pgpvac::vacuum
