// Recording a vacuum's results in pg_class and pg_database. For the leader, once all that the
// workers wrote is in the files.
#pragma once

#include <map>

#include "cluster/cluster.hpp"
#include "commit/horizons.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::vacuum {

// By database, which is zero for shared catalogs, and relation. A horizon that is invalid, or
// older than the row's, leaves the row's as it is.
using NewStatistics = std::map<std::pair<Oid, Oid>, catalog::Statistics>;

inline NewStatistics::key_type key_of(const catalog::Relation& relation) {
  return {relation.locator.database, relation.oid};
}

// Updates every database whose relations were read, and returns the horizons that all rows of
// pg_database then allow. A database whose pg_class is damaged keeps its old ones.
std::optional<commit::ClusterHorizons> update_catalogs(const cluster::Cluster& cluster,
                                                       commit::Batcher& batcher,
                                                       const NewStatistics& statistics,
                                                       workers::ProblemLog& problems);

}  // namespace pgpvac::vacuum
