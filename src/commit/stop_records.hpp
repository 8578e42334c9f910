// Telling followers that pages have changed without WAL.
#pragma once

#include "commit/wal.hpp"

namespace pgpvac::commit {

// A standby or a restored backup never gets such pages. If it replayed later WAL, it would apply
// that WAL to pages that differ from the primary's. So this logs records at which every replay
// stops. That includes the primary's own, so it must be fenced out until a checkpoint follows.
void log_stop_records(const datadir::DataDirectory& directory, const Policy& policy, Wal& wal);

}  // namespace pgpvac::commit
