// Refusing to write to files that may be another cluster's. A copy of a data directory reaches the
// original's files through its symbolic links, through hard links, and through its WAL.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Refuses a copy that shares files with the original, or whose links may lead to the original's.
void require_own_files(RunContext& context, const datadir::DataDirectory& directory,
                       const datadir::Configuration& configuration);

// An Error if recovery would make a link to a tablespace that may be another cluster's.
void require_replay_in_own_files(const RunContext& context, const datadir::DataDirectory& directory,
                                 const datadir::Configuration& configuration, bool is_standby);

}  // namespace pgpvac
