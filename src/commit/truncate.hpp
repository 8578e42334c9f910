// Cutting the empty tail off tables, and the XIDs that this takes. For the leader, after the
// workers have ended.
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

// Whether the server, too, would still hand out XIDs.
bool may_take_xids(const Checkpoint& checkpoint);

// Whether cutting this table needs an XID, for a lock on standbys.
bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged);

void truncate_tables(Session& session, Batcher& writer, std::span<const TableTruncation> cuts);

// Starts and aborts a transaction, so that the next XID has passed.
void pass_one_xid(Session& session, Batcher& writer);

// Cuts a table's three forks, durably. Segments that become surplus stay, empty.
void truncate_files(const datadir::DataDirectory& directory, Disk& disk,
                    std::span<const Truncation> tables);

}  // namespace pgpvac::commit
