// Whether this user may write each file that a run would write. If not, the run is refused.
#pragma once

#include "commit/undo.hpp"
#include "run/context.hpp"
#include "run/footprint.hpp"

namespace pgpvac {

// The plan's tables and indexes, whose files were looked at when they were measured; the catalogs;
// and the WAL and the other logs.
void require_permissions(RunContext& context, const vacuum::Subject& subject,
                         const vacuum::Plan& plan);
// The footprint's relations, and the logs.
void require_permissions(RunContext& context, const datadir::DataDirectory& directory,
                         const Footprint& footprint);
void require_permissions(RunContext& context, const datadir::DataDirectory& directory,
                         const commit::Undo& undo);

}  // namespace pgpvac
