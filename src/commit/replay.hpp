// Finishing a run that was interrupted, without a server, which would empty unlogged tables.
#pragma once

#include "commit/disk.hpp"
#include "commit/policy.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

// For a directory whose control file bears the stamp of a run with WAL. Replays that WAL, rolls
// unlogged relations back to their last checkpoint, and shuts the directory down cleanly. It can
// itself be interrupted and run again.
void finish_interrupted_run(const datadir::DataDirectory& directory, const Policy& policy,
                            Disk& disk);

}  // namespace pgpvac::commit
