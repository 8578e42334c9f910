// What pg_wal tells about the cluster's state.
#pragma once

#include <map>
#include <vector>

#include "datadir/data_directory.hpp"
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
  // By XID, for the transactions that have a file in pg_twophase.
  std::map<std::uint32_t, std::vector<std::byte>> prepared;
};
WalRemains search_wal(const datadir::DataDirectory& directory, const workers::Requests& requests);

}  // namespace pgpvac::startup
