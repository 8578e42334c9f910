// Truncating the empty pages at the end of tables, and the XIDs that this takes. For the leader,
// after the workers have ended.
#pragma once

#include "commit/batcher.hpp"

namespace pgpvac::commit {

// The pages from `new_end` on are empty, and both maps are already clear there.
struct TableTruncation {
  RelFileLocator relation;
  Oid oid;
  bool logged = true;
  BlockNumber new_end;
};

// Whether wraparound is far enough away for a run to assign XIDs.
bool may_take_xids(const Checkpoint& checkpoint);

// Whether truncating a table needs an XID, to hold its lock on standbys.
bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged);

// Logs the truncations and then makes them, durably.
void truncate_tables(Session& session, Batcher& batcher, std::span<const TableTruncation> tables);

// Starts and aborts a transaction, so that the XID that was next lies in the past.
void pass_one_xid(Session& session, Batcher& batcher);

}  // namespace pgpvac::commit
