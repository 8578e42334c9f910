// What pg_wal tells about the cluster's state.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "datadir/data_directory.hpp"
#include "format/page_image.hpp"
#include "workers/requests.hpp"

namespace pgpvac::startup {

struct LoggedCheckpoint {
  Lsn lsn;
  Checkpoint contents;
  bool is_shutdown = false;
};

// The records that a recovery would replay: from a redo point up to the first that is not whole.
struct Replayable {
  std::optional<LoggedCheckpoint> checkpoint;  // the one with that redo point
  Lsn last_record;
  Lsn end;
  bool ends_backup = false;  // it reaches the end of a base backup that began at the redo point
};
Replayable read_replayable(const datadir::DataDirectory& directory, Lsn redo,
                           std::uint32_t timeline, const workers::Requests& requests);

// xl_parameter_change, xlog_internal.h
struct LoggedSettings {
  std::int32_t max_connections;
  std::int32_t max_worker_processes;
  std::int32_t max_wal_senders;
  std::int32_t max_prepared_transactions;
  std::int32_t max_locks_per_transaction;
  WalLevel wal_level;
  std::uint8_t wal_log_hints;
  std::uint8_t track_commit_timestamp;
};

// The latest of each thing in all whole records of the newest timeline and its ancestors, whatever
// gaps lie between them.
struct WalRemains {
  std::uint32_t timeline = 0;      // zero if there is no segment
  std::uint64_t last_segment = 0;  // by its name, whatever it holds
  Lsn last_record;
  std::optional<LoggedCheckpoint> checkpoint;
  std::optional<LoggedSettings> settings;
  std::map<Oid, std::vector<std::byte>> mappers;  // by database
  struct Prepared {
    Lsn lsn;
    std::vector<std::byte> data;
  };
  std::map<std::uint32_t, Prepared> prepared;  // by XID, of the transactions that are still open
  // The last of the page images before the checkpoint's redo point, with the places of their
  // records.
  std::vector<std::pair<BlockAddress, Lsn>> images;
};
WalRemains search_wal(const datadir::DataDirectory& directory,
                      const std::function<bool(Xid)>& is_open, const workers::Requests& requests);

// A checkpoint has written out every page that was changed before it. If one is older than its
// image, the data was copied before that checkpoint, and cannot start from it.
bool has_data_reached_checkpoint(const datadir::DataDirectory& directory, const WalRemains& wal);

}  // namespace pgpvac::startup
