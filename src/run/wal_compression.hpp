// Choosing how page images are compressed, so that the cluster's servers can replay them.
#pragma once

#include <optional>
#include <string>

#include "commit/policy.hpp"
#include "datadir/configuration.hpp"
#include "datadir/data_directory.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac {

// An Error if the options ask for a method that the cluster's server is known to lack. Returns a
// warning if other servers may lack it.
std::optional<std::string> vet_wal_compression(const Options& options,
                                               const datadir::DataDirectory& directory,
                                               const datadir::Configuration& configuration);

// For options that have been vetted.
void choose_wal_compression(const Options& options, const datadir::DataDirectory& directory,
                            const datadir::Configuration& configuration, commit::Policy& policy);

}  // namespace pgpvac
