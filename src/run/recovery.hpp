// --recover and --promote: the one place that runs the cluster's own postgres, and only to finish
// recovery. It runs in single-user mode, which has no listener, no WAL receiver and no archiver.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "run/context.hpp"

namespace pgpvac {

// An Error for a standby or a restore that is set up to end elsewhere than at the end of pg_wal.
// Only the server can finish those.
void require_no_other_goal(const datadir::DataDirectory& directory,
                           const datadir::Configuration& configuration);

// Ends with the directory shut down cleanly; a standby is then a primary on a new timeline.
void let_server_recover(RunContext& context, const datadir::DataDirectory& directory,
                        const datadir::Configuration& configuration, bool is_standby);

// Tidies up after a --promote that was killed when its server had done the work.
void finish_promotion_request(RunContext& context, const datadir::DataDirectory& directory);

}  // namespace pgpvac
