// What a run that vacuums does first about an interrupted --full.
#pragma once

#include <memory>

#include "cluster/cluster.hpp"
#include "run/context.hpp"

namespace pgpvac {

// open_strictly(), after finishing the table that --low-space was at, and after dropping the files
// that were left half written. A dry run only notes those files.
std::unique_ptr<cluster::Cluster> open_after_any_rewrite(RunContext& context);

// read_selection(), without a table that this has just finished.
std::vector<catalog::TableRef> select_unfinished_tables(RunContext& context,
                                                        cluster::Cluster& cluster);

// The settings' request, with the cost settings that apply to these tables.
rewrite::Request rewrite_request(const RunContext& context, const cluster::Cluster& cluster,
                                 std::span<const catalog::TableRef> tables);

}  // namespace pgpvac
