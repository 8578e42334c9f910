// What a recovery would do, read beforehand from pg_wal, backup_label and tablespace_map.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "datadir/data_directory.hpp"

namespace pgpvac::datadir {

// A CREATE TABLESPACE. Its replay points the link in pg_tblspc at `location`, wherever it led
// before.
struct TablespaceCreation {
  Oid tablespace;
  std::string location;  // empty for a tablespace inside pg_tblspc
  Lsn lsn;
};

// Those from the redo point on, on every timeline that a recovery could follow.
std::vector<TablespaceCreation> tablespaces_to_be_created(const DataDirectory& directory);

// Where each tablespace's link leads when the replay begins, by the link's name. For a base backup,
// recovery first makes the links that tablespace_map lists.
std::map<std::string, std::string> tablespaces_before_replay(const DataDirectory& directory);

// The timeline that `recovery_target_timeline = latest` would find with pg_wal alone. Nothing if
// that is the timeline that the cluster is on.
std::optional<std::uint32_t> later_timeline_in_pg_wal(const DataDirectory& directory);

}  // namespace pgpvac::datadir
