// Whether the horizons in a row of pg_class or pg_database are possible at all.
#pragma once

#include "cluster/cluster.hpp"

namespace pgpvac::check {

std::optional<Damage> check_relation_horizons(const cluster::Cluster& cluster,
                                              const catalog::Relation& relation);
std::optional<Damage> check_database_horizons(const cluster::Cluster& cluster,
                                              const catalog::Database& database);

}  // namespace pgpvac::check
