// Reading the catalogs of the selected databases into a cluster. Both ways are an Error if a
// database is named that does not exist.
#pragma once

#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::cluster {

// For a mode that must know every index of a table. A database with any damage in its catalogs is
// a problem, and gets no relations. Damage in pg_database is an Error.
void read_catalogs(Cluster& cluster, const Selection& selection, workers::ProblemLog& problems);

// Takes every row that can be read, and reports the others. Returns whether some row was left out
// because the commit log does not cover its transaction.
bool read_what_remains_of_catalogs(Cluster& cluster, const Selection& selection,
                                   workers::ProblemLog& problems);

}  // namespace pgpvac::cluster
