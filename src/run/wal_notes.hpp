// What a run's WAL means for the standbys and slots that must read it.
#pragma once

#include "cluster/cluster.hpp"
#include "commit/policy.hpp"

namespace pgpvac {

// After a session that wrote `wal_bytes`. In a dry run the notes are predictions.
std::vector<std::string> notes_on_wal(const cluster::Cluster& cluster, const commit::Policy& policy,
                                      std::uint64_t wal_bytes);

}  // namespace pgpvac
