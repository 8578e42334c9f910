// Refusing a directory that must not be changed as it is.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "run/context.hpp"

namespace pgpvac {

// The directory, shut down cleanly and fit to be written, or in a dry run to be judged as if so.
// An interrupted run of this tool is finished first.
datadir::DataDirectory admit(RunContext& context, const datadir::Configuration& configuration);

// An Error if this is a copy whose links still lead to the original's files.
void require_own_links(const RunContext& context, const datadir::Configuration& configuration);

}  // namespace pgpvac
