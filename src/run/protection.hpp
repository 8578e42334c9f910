// Choosing how a run's changes are protected.
#pragma once

#include "cluster/cluster.hpp"
#include "commit/policy.hpp"
#include "run/context.hpp"

namespace pgpvac {

bool archives_wal(const datadir::DataDirectory& directory,
                  const datadir::Configuration& configuration);

commit::Retention read_retention(const datadir::DataDirectory& directory,
                                 const datadir::Configuration& configuration,
                                 const mvcc::Transactions& transactions);

// max_wal_size, as the server applies it.
std::uint64_t max_wal_bytes(const datadir::DataDirectory& directory,
                            const datadir::Configuration& configuration);

// For work that is logged whatever the options say.
commit::Policy policy_with_wal(const RunContext& context, const cluster::Cluster& cluster);

// Refuses --no-wal where others depend on the WAL, and an undo file that cannot be made.
commit::Policy choose_policy(RunContext& context, const cluster::Cluster& cluster);

}  // namespace pgpvac
