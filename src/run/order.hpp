// --order benefit.
#pragma once

#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Makes a plan from a small sample, and returns the tables in the order in which that lists them.
// Throws Stopped.
std::vector<catalog::TableRef> by_benefit(RunContext& context, cluster::Cluster& cluster,
                                          std::vector<catalog::TableRef> tables);

}  // namespace pgpvac
