// The tables that a repair looks at, and the pages that it writes.
#pragma once

#include "commit/footprint.hpp"
#include "modes/check/plan.hpp"
#include "modes/repair/result.hpp"

namespace pgpvac::repair {

// Those with mendable damage, and the owners of such TOAST tables, whose rows may lose their
// chunks. A TOAST table comes before its owner.
std::vector<const check::Table*> damaged_tables(const check::Plan& plan);

// A repair may write any page of those tables and their indexes, although it seldom writes many.
commit::Footprint most_footprint(const cluster::Cluster& cluster, const check::Plan& plan);
commit::Footprint counted_footprint(const cluster::Cluster& cluster, const check::Plan& plan,
                                    const Result& dry_run);

}  // namespace pgpvac::repair
