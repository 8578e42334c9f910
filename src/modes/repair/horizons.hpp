// Lowering the horizons in pg_class and pg_database, never below the cluster's own.
#pragma once

#include "modes/repair/workbench.hpp"

namespace pgpvac::repair {

// By database, which is zero for a shared catalog, and relation: what its row must not lie after.
using Ceilings = std::map<std::pair<Oid, Oid>, heap::Unfrozen>;

// Also mends the impossible horizons of databases. All heap pages must be in their files.
void lower_horizons(const Workbench& bench, const Ceilings& ceilings);

}  // namespace pgpvac::repair
