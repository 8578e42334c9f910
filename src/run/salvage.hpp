// --salvage, in each kind of run that can have it. The files are durable when these return.
#pragma once

#include "modes/check/survey.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Exports the dead rows of these tables before a vacuum or a rewrite removes them.
void salvage(RunContext& context, const cluster::Cluster& cluster,
             std::span<const catalog::TableRef> tables);

// Exports the rows of damaged pages that the repair may discard or prune.
void salvage_before_repair(RunContext& context, const cluster::Cluster& cluster,
                           const check::Survey& survey);

// For a dry run. If the cluster is in no state to be vacuumed, as after a crash or with damaged
// catalogs, this salvages without planning a vacuum, and returns true.
bool salvage_if_unfit_for_vacuum(RunContext& context);

}  // namespace pgpvac
