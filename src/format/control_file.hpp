// global/pg_control.
//
//   0 system identifier   8 control version   12 catalog version   16 state   24 time
//   32 last checkpoint's place   40 its copy   136 minimum recovery point   172 wal_level
//   204 build constants   252 checksum version   288 or 292 CRC   384 this tool's stamp
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "format/types.hpp"
#include "format/version.hpp"

namespace pgpvac {

// As in a checkpoint record.
struct Checkpoint {
  Lsn redo;
  std::uint32_t timeline;
  std::uint32_t previous_timeline;
  std::uint64_t settings;  // full_page_writes and, from 17, wal_level
  FullXid next_xid;
  Oid next_oid;
  MultiXactId next_multi;
  std::uint32_t next_member;
  Xid oldest_xid;
  Oid oldest_xid_database;
  MultiXactId oldest_multi;
  Oid oldest_multi_database;
  std::uint32_t padding;
  std::int64_t time;
  Xid oldest_timestamped_xid;
  Xid newest_timestamped_xid;
  Xid oldest_active_xid;
  std::uint32_t end_padding;
};
static_assert(sizeof(Checkpoint) == 88 && offsetof(Checkpoint, next_xid) == 24 &&
              offsetof(Checkpoint, time) == 64);

enum class ClusterState : std::uint32_t {
  starting,
  shut_down,
  shut_down_in_recovery,
  shutting_down,
  in_crash_recovery,
  in_archive_recovery,
  in_production,
  fenced = 0x50475643,  // ours: no server starts on a state that it does not know
};

enum class WalLevel : std::uint32_t { minimal, replica, logical };

enum class RunPhase : std::uint32_t { finished, with_wal, without_wal, undoing };

// Says which run wrote the control file last. It lies in the padding of the first sector, so it
// changes atomically with the state, and a server wipes it with its first update. So a stamp
// proves that no server has run since.
struct RunStamp {
  std::uint64_t run_id = 0;
  RunPhase phase = RunPhase::finished;
};

class ControlFile {
 public:
  static constexpr std::size_t kSize = 8192;
  static constexpr const char* kPath = "global/pg_control";

  // An Error that names `place`, unless it is whole and from a stock build of that major.
  ControlFile(Bytes bytes, const Version& version, const std::string& place);

  Bytes bytes() const { return bytes_; }
  std::uint64_t system_identifier() const { return field<std::uint64_t>(0); }
  ClusterState state() const { return field<ClusterState>(16); }
  Lsn checkpoint_lsn() const { return field<Lsn>(32); }
  Checkpoint checkpoint() const { return field<Checkpoint>(40); }
  std::uint32_t min_recovery_timeline() const { return field<std::uint32_t>(144); }
  WalLevel wal_level() const { return field<WalLevel>(172); }
  bool logs_hints() const { return field<std::uint8_t>(176) != 0; }
  // max_connections and the four other settings that a standby must match.
  std::array<std::int32_t, 5> capacities() const { return field<std::array<std::int32_t, 5>>(180); }
  std::int32_t max_prepared_transactions() const { return capacities()[3]; }
  bool tracks_commit_timestamps() const { return field<std::uint8_t>(200) != 0; }
  std::uint32_t wal_segment_bytes() const { return field<std::uint32_t>(228); }
  std::uint32_t toast_chunk_bytes() const { return field<std::uint32_t>(240); }
  bool has_checksums() const { return field<std::uint32_t>(252) != 0; }
  // An Error if a later release wrote it in a format that this one does not know.
  std::optional<RunStamp> stamp() const;

  // The checkpoint is a shutdown checkpoint: it lies at its own redo point.
  void update(ClusterState state, const Checkpoint& checkpoint, RunStamp stamp);

 private:
  template <typename T>
  T field(std::size_t offset) const {
    return load<T>(bytes_.data() + offset);
  }
  void require_stock_build(const std::string& place) const;

  std::array<std::byte, kSize> bytes_{};
  std::size_t crc_offset_;
};

}  // namespace pgpvac
