// The pages that a vacuum writes.
#pragma once

#include "commit/footprint.hpp"
#include "modes/vacuum/tally.hpp"

namespace pgpvac::vacuum {

// Before the run: the most that it may write.
commit::Footprint most_footprint(const cluster::Cluster& cluster, const Plan& plan,
                                 commit::Bound bound);
// After a dry run: what it has counted.
commit::Footprint counted_footprint(const cluster::Cluster& cluster, const Plan& plan,
                                    const Tallies& tallies);

}  // namespace pgpvac::vacuum
