// What a check and a repair do about files that belong to no relation.
#pragma once

#include "commit/footprint.hpp"
#include "commit/session.hpp"
#include "modes/check/orphans.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Call it after the search for damage, whose findings it takes from the ledger, and before any
// write. It enters the orphans into the ledger, with their notes. Returns those that this run is to
// remove, which are none without --remove-orphans.
check::Orphans list_orphans(RunContext& context, const cluster::Cluster& cluster);

// What their removal needs of permissions and of the undo file.
void add_removal(const check::Orphans& orphans, commit::Footprint& footprint);

// Removes them durably, through the undo file, and marks them in the ledger. A dry run changes no
// file.
void remove_orphans(RunContext& context, const check::Orphans& orphans, commit::Session& session);

}  // namespace pgpvac
