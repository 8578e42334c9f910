// Moving the cluster's oldest XID and multixact forward. For the leader, as a run's last step.
#pragma once

#include "commit/batcher.hpp"
#include "mvcc/multixact.hpp"

namespace pgpvac::commit {

struct ClusterHorizons {
  Xid oldest_xid;
  Oid oldest_xid_database;
  MultiXactId oldest_multi;
  Oid oldest_multi_database;
};

// datfrozenxid and datminmxid in pg_database must already allow these. A horizon never moves back.
// Multixact files that nothing needs any more are removed; the server trims pg_xact and
// pg_commit_ts by itself.
void advance_horizons(Session& session, Batcher& batcher, const ClusterHorizons& horizons,
                      mvcc::MultiXactLog& multixacts);

}  // namespace pgpvac::commit
