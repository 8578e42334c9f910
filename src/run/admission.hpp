// Refusing a directory that must not be changed as it is.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "run/context.hpp"

namespace pgpvac {

// The directory, shut down cleanly and fit to be written, or in a dry run to be judged as if so.
// An interrupted run of this tool is finished first. Only the fence of --low-space stays, and only
// a vacuum gets past it, to finish that table.
datadir::DataDirectory admit(RunContext& context, const datadir::Configuration& configuration);

// For an estimate: the refusals of admit() that neither a clean stop nor a recovery would cure.
void foresee_admission(RunContext& context, const datadir::DataDirectory& directory,
                       const datadir::Configuration& configuration);

bool is_clean_primary(const datadir::DataDirectory& directory);
bool is_in_low_space(const datadir::DataDirectory& directory);
Error low_space_refusal(const datadir::DataDirectory& directory);

// Refuses a directory whose files may be another cluster's, or whose main files cannot be written.
void require_right_to_write(RunContext& context, const datadir::DataDirectory& directory,
                            const datadir::Configuration& configuration);

}  // namespace pgpvac
