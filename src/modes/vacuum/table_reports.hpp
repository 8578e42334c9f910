// From the workers' tallies to what the user is told about each table.
#pragma once

#include "modes/vacuum/catalog_update.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// In the order of the plan.
std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const Plan& plan,
                                       const Tallies& tallies, const NewStatistics& statistics,
                                       bool dry_run);

// An index of an unknown method is a problem only if it has made its table keep dead pointers.
void report_foreign_indexes(const Plan& plan, const Tallies& tallies,
                            workers::ProblemLog& problems);

}  // namespace pgpvac::vacuum
