// The limits on open files, processes and the size of files. A run adapts to them or is refused
// before it writes, because a run that fails later leaves a directory that needs recovery.
#pragma once

#include "run/context.hpp"
#include "run/disk_needs.hpp"

namespace pgpvac {

// A run's first step once it has been granted its jobs. It may raise the soft limit on open files,
// and lower the jobs.
void fit_into_limits(RunContext& context);

// How many files each process may keep open for writing, beside all that it reads.
unsigned files_to_keep_open(unsigned jobs);

// Refuses a run that may write past the limit on the size of files.
void require_file_sizes(RunContext& context, const datadir::DataDirectory& directory,
                        const std::function<commit::Footprint(commit::Bound)>& most,
                        const commit::Policy& policy);
void require_file_sizes(RunContext& context, const datadir::DataDirectory& directory,
                        const commit::Undo& undo);

}  // namespace pgpvac
