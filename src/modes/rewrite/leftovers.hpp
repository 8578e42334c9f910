// Finding the files that an interrupted rewrite has left behind.
#pragma once

#include <span>
#include <vector>

#include "cluster/cluster.hpp"

namespace pgpvac::rewrite {

// Those of `files` that no catalog names. Some may be gone here, and still lie on a standby.
// A server may have run since they were
// listed, and given their numbers to other relations, so a row that is not committed yet counts
// too. Throws Damage if a catalog cannot be read.
std::vector<RelFileLocator> find_leftovers(const cluster::Cluster& cluster,
                                           std::span<const RelFileLocator> files);

}  // namespace pgpvac::rewrite
