// The contents of pg_control, and their codec. ControlFile adds the checks and the run's stamp.
#pragma once

#include <array>

#include "format/checkpoint.hpp"

namespace pgpvac {

// DBState, pg_control.h
enum class ClusterState : std::uint32_t {
  starting,               // DB_STARTUP
  shut_down,              // DB_SHUTDOWNED
  shut_down_in_recovery,  // DB_SHUTDOWNED_IN_RECOVERY
  shutting_down,          // DB_SHUTDOWNING
  in_crash_recovery,      // DB_IN_CRASH_RECOVERY
  in_archive_recovery,    // DB_IN_ARCHIVE_RECOVERY
  in_production,          // DB_IN_PRODUCTION
  // This tool's own state. No server starts on a state that it does not know.
  fenced = 0x50475643,
};

// WAL_LEVEL_MINIMAL, WAL_LEVEL_REPLICA and WAL_LEVEL_LOGICAL, xlog.h
enum class WalLevel : std::uint32_t { minimal, replica, logical };

// ControlFileData (pg_control.h), in any major. A field that a major lacks keeps its default.
struct ControlData {
  std::uint64_t system_identifier = 0;
  std::uint32_t control_version = 0;
  std::uint32_t catalog_version = 0;
  ClusterState state = ClusterState::starting;
  std::int64_t time = 0;  // of the last update, in seconds since 1970
  Lsn checkpoint_lsn;     // checkPoint
  // prevCheckPoint, to which the server falls back if it cannot read the last checkpoint.
  Lsn prior_checkpoint_lsn;
  Checkpoint checkpoint;  // checkPointCopy
  Lsn unlogged_lsn;       // the counter from which unlogged GiST indexes take their LSNs
  Lsn min_recovery_point;
  std::uint32_t min_recovery_timeline = 0;  // minRecoveryPointTLI
  Lsn backup_start;                         // backupStartPoint
  Lsn backup_end;                           // backupEndPoint
  bool backup_end_required = false;

  // The settings with which the server last ran.
  WalLevel wal_level = WalLevel::minimal;
  bool wal_log_hints = false;
  std::int32_t max_connections = 0;
  std::int32_t max_worker_processes = 0;
  std::int32_t max_wal_senders = 0;
  std::int32_t max_prepared_transactions = 0;
  std::int32_t max_locks_per_transaction = 0;
  bool track_commit_timestamp = false;

  // What was chosen when the server was compiled, or by initdb.
  std::uint32_t max_align = 0;
  std::uint64_t float_format = 0;        // the bits of a double
  std::uint32_t block_size = 0;          // blcksz
  std::uint32_t blocks_per_segment = 0;  // relseg_size
  std::uint32_t wal_block_size = 0;      // xlog_blcksz
  std::uint32_t wal_segment_bytes = 0;   // xlog_seg_size
  std::uint32_t name_length = 0;         // nameDataLen
  std::uint32_t index_max_keys = 0;
  std::uint32_t toast_chunk_bytes = 0;         // toast_max_chunk_size
  std::uint32_t large_object_chunk_bytes = 0;  // loblksize
  bool integer_times = true;                   // enableIntTimes
  bool float4_by_value = true;
  bool float8_by_value = false;
  std::uint32_t data_checksum_version = 0;
  bool char_is_signed = false;   // default_char_signedness
  std::array<char, 32> nonce{};  // mock_authentication_nonce

  friend bool operator==(const ControlData&, const ControlData&) = default;
};

struct ControlOffsets {
  std::size_t checkpoint = 0;
  std::size_t crc = 0;  // it covers all the bytes before it
};
ControlOffsets control_offsets(const Version& version);

// Both take a whole control file, and neither looks at its CRC.
ControlData decode_control_data(Bytes file, const Version& version);
// Padding keeps its bytes.
void encode_control_data(ControlData data, MutableBytes onto, const Version& version);

}  // namespace pgpvac
