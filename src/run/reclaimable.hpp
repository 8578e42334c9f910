// What --full would give back, for the plan of a plain vacuum.
#pragma once

#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "modes/rewrite/request.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Measures the rewrite that `request` asks for, and enters its gain in the reports of the tables
// that it would take. Its problems are not this run's.
void add_reclaimable_bytes(RunContext& context, cluster::Cluster& cluster,
                           const rewrite::Request& request,
                           std::span<const catalog::TableRef> tables,
                           std::span<TableReport> reports);

}  // namespace pgpvac
