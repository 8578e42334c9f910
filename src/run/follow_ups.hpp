// The work that a vacuum or --full leaves to the server, as SQL.
#pragma once

#include "run/treated_tables.hpp"

namespace pgpvac {

// By kind, the most urgent first. `statistics` is null if they cannot be read.
std::vector<FollowUp> find_follow_ups(const cluster::Cluster& cluster,
                                      std::span<const TreatedTable> tables,
                                      cumulative::Statistics* statistics);

}  // namespace pgpvac
