// global/pg_control: the server's ControlFileData, then padding, in which this tool keeps a stamp.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "format/control_data.hpp"

namespace pgpvac {

enum class RunPhase : std::uint32_t {
  finished,
  with_wal,
  without_wal,
  undoing,
  low_space,  // with WAL, while a table's old blocks are being given back
};

// Says which run of this tool wrote the control file last. It lies in the padding of the first
// sector, so it changes atomically with the state. It holds only beside the contents that it was
// written with, so a stamp proves that no server has run since.
struct RunStamp {
  std::uint64_t run_id = 0;
  RunPhase phase = RunPhase::finished;
};

// A setting that must be at least as high on a standby as on its primary.
struct StandbyLimit {
  const char* name;
  std::int32_t value;
};

class ControlFile {
 public:
  static constexpr std::size_t kSize = 8192;  // PG_CONTROL_FILE_SIZE, pg_control.h
  static constexpr const char* kPath = "global/pg_control";
  static std::size_t crc_offset(const Version& version) { return control_offsets(version).crc; }

  // Throws an Error that names `place`, unless the file is whole and comes from a build of that
  // major with the default options.
  ControlFile(Bytes bytes, const Version& version, const std::string& place);
  // A new file, without a stamp.
  ControlFile(const ControlData& data, const Version& version);

  // What every cluster of that major has, and the defaults of the settings. There is no system
  // identifier and no checkpoint yet.
  static ControlData default_data(const Version& version);
  static bool is_possible_wal_segment(std::uint64_t bytes);
  // What is wrong with a file that the constructor would call damaged. Nothing for one that is
  // whole, even if it comes from another major or another kind of machine.
  static std::optional<std::string> damage_of(Bytes bytes);

  const ControlData& data() const { return data_; }
  const Version& version() const { return version_; }
  Bytes bytes() const { return bytes_; }
  std::uint64_t system_identifier() const { return data_.system_identifier; }
  ClusterState state() const { return data_.state; }
  Lsn checkpoint_lsn() const { return data_.checkpoint_lsn; }
  Checkpoint checkpoint() const { return data_.checkpoint; }
  // The same checkpoint as the server stored it.
  Bytes checkpoint_bytes() const;
  std::uint32_t min_recovery_timeline() const { return data_.min_recovery_timeline; }
  WalLevel wal_level() const { return data_.wal_level; }
  bool logs_hints() const { return data_.wal_log_hints; }
  // In the order of the file, which is also that of a parameter change record.
  std::vector<StandbyLimit> standby_limits() const;
  std::int32_t max_prepared_transactions() const { return data_.max_prepared_transactions; }
  bool tracks_commit_timestamps() const { return data_.track_commit_timestamp; }
  std::uint32_t wal_segment_bytes() const { return data_.wal_segment_bytes; }
  std::uint32_t toast_chunk_bytes() const { return data_.toast_chunk_bytes; }
  bool has_checksums() const { return data_.data_checksum_version != 0; }
  // Throws an Error if a later release was interrupted and left a stamp in a newer format.
  std::optional<RunStamp> stamp() const;

  // `checkpoint` is a shutdown checkpoint, so its record lies at its own redo point.
  void update(ClusterState state, const Checkpoint& checkpoint, RunStamp stamp);
  // Changes nothing that the server reads.
  void set_stamp(RunStamp stamp);

 private:
  std::uint32_t stored_crc() const;
  std::uint32_t computed_crc() const;

  Version version_;
  ControlData data_;
  std::array<std::byte, kSize> bytes_{};
};

}  // namespace pgpvac
