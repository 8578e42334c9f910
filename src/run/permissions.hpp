// Whether this user may write each file that a run would write. If not, the run is refused.
#pragma once

#include "commit/footprint.hpp"
#include "commit/undo.hpp"
#include "run/context.hpp"

namespace pgpvac {

// The main forks of these catalogs, and the WAL and the other logs.
void require_permissions(RunContext& context, const datadir::DataDirectory& directory,
                         std::span<const RelFileLocator> catalogs);
// The footprint's relations, and the logs.
void require_permissions(RunContext& context, const datadir::DataDirectory& directory,
                         const commit::Footprint& footprint);
void require_permissions(RunContext& context, const datadir::DataDirectory& directory,
                         const commit::Undo& undo);

}  // namespace pgpvac
