// Finishing an interrupted run without the server, whose own recovery would empty unlogged tables.
#pragma once

#include "commit/disk.hpp"
#include "commit/policy.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::commit {

// For a directory whose pg_control bears the stamp of an unfinished run. Replays that run's WAL,
// rolls unlogged relations back to the last checkpoint, and shuts the cluster down cleanly. After a
// run without WAL, it syncs the relations as they are and lifts the fence. It can itself be
// interrupted and run again.
//
// The fence of --low-space stays, with a checkpoint behind it. Only the rest of that table's
// rewrite can lift it.
void finish_interrupted_run(const datadir::DataDirectory& directory, const Policy& policy,
                            Disk& disk);

}  // namespace pgpvac::commit
