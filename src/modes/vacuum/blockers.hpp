// What holds the horizons back, and the SQL that removes it.
#pragma once

#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// Once the workers have ended; the oldest first. Tables are found only in the databases whose
// relations were read.
std::vector<Blocker> find_blockers(const cluster::Cluster& cluster, const Plan& plan,
                                   const Tallies& tallies);

}  // namespace pgpvac::vacuum
