// What holds the horizons back, and the SQL that removes it.
#pragma once

#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// Once the workers have ended: the horizons that have kept dead rows in users' tables.
std::vector<Xid> holding_horizons(const Plan& plan, const Tallies& tallies);

// The oldest first. Tables are found only in the databases whose
// relations were read.
std::vector<Blocker> find_blockers(const cluster::Cluster& cluster, std::span<const Xid> holding);

}  // namespace pgpvac::vacuum
