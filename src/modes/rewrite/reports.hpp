// What the outcome of a rewrite means for pg_class, and for the user.
#pragma once

#include "cluster/cluster.hpp"
#include "modes/rewrite/job.hpp"

namespace pgpvac::rewrite {

// For a replaced part of a job that has its outcomes.
catalog::Statistics new_statistics(const cluster::Cluster& cluster, const TableJob& job,
                                   std::size_t part);

// What the rewrite of a job that has its outcomes gives back, for one heap with its indexes.
std::uint64_t bytes_saved(const TableJob& job, std::size_t heap);

// One for the table, and one for its TOAST table. `next` are the cluster's next XID and multixact
// when the run began.
std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const TableJob& job,
                                       mvcc::Horizons next, bool dry_run);

// What the user has to do about the indexes that have come out empty.
std::vector<std::string> notes_on_summaries(std::span<const TableJob> jobs);

}  // namespace pgpvac::rewrite
