// The last step of a vacuum or --full: telling the server what was done, and the user what is left
// for the server to do. Whatever goes wrong in it is only a note.
#pragma once

#include "cluster/cluster.hpp"
#include "run/write_access.hpp"

namespace pgpvac {

// Enters the ledger's tables into the server's cumulative statistics, and then adds the follow-ups
// to the ledger. Call it once. The catalogs of `cluster` must have the relations' present file
// numbers. It does nothing in an estimate, or after a session that has failed.
void hand_over(RunContext& context, const cluster::Cluster& cluster, WriteAccess& access);

}  // namespace pgpvac
