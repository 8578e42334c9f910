// Giving the commit log back its last pages, without which the server does not start.
#pragma once

#include "cluster/cluster.hpp"
#include "commit/session.hpp"

namespace pgpvac::repair {

// Writes the missing pages of the last segment, with what hints have told. All else in them reads
// as aborted, so no row may depend on it any more, durably.
void restore_log_end(const cluster::Cluster& cluster, commit::Session& session);
// The same with pages of zeros, for the multixact log.
void extend_log(const SlruLayout& log, std::uint64_t last_page, commit::Session& session);

}  // namespace pgpvac::repair
