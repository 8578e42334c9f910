// Truncating the empty pages at the end of tables. For the leader, after the workers have ended.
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

// Whether truncating a table needs an XID, to hold its lock on standbys.
bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged);

// Logs the truncations and then makes them, durably.
void truncate_tables(Session& session, Batcher& batcher, std::span<const TableTruncation> tables);

}  // namespace pgpvac::commit
