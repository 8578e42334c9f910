// Opening the cluster, once in a run, and the search for damage that two modes begin with.
#pragma once

#include <memory>

#include "modes/check/survey.hpp"
#include "run/context.hpp"

namespace pgpvac {

// For a mode that writes, or for its dry run. See admit() for what it refuses and finishes first.
std::unique_ptr<cluster::Cluster> open_strictly(RunContext& context);
// For a directory that this run has admitted, and then written to and shut down.
std::unique_ptr<cluster::Cluster> open_again(const RunContext& context,
                                             const cluster::Cluster& earlier);
std::unique_ptr<cluster::Cluster> open_again(const RunContext& context,
                                             datadir::Configuration configuration);

// For a mode that only reads. It needs neither the configuration nor the WAL. `on_damage` is told
// of slots and prepared transactions that cannot be read.
std::unique_ptr<cluster::Cluster> open_leniently(RunContext& context,
                                                 datadir::DataDirectory directory,
                                                 const catalog::DamageHandler& on_damage);

// For a run that mends the configuration, or takes that back: empty if it cannot be read.
datadir::Configuration readable_configuration(const RunContext& context);

// Once the catalogs are read: tells the user of the parts of the selection that have no effect.
void note_selection(const RunContext& context, const cluster::Cluster& cluster);

// check::survey(), with its result and its notes entered in the ledger.
check::Survey search_for_damage(RunContext& context, cluster::Cluster& cluster);

}  // namespace pgpvac
