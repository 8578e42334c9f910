// postmaster.pid, the lock file of a data directory. Its lines are named in pidfile.h:
//
//   1 PID   2 data directory   3 start time   4 port   5 socket folder   6 listen address
//   7 key and ID of the System V segment   8 status
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

struct LockFile {
  static constexpr const char* kName = "postmaster.pid";
  // This tool recognises its own lock files by their port. A run writes port 0, on which no server
  // can listen. The postgres that finishes a recovery is given port 1; it is in single-user mode
  // and listens nowhere.
  static constexpr int kPortOfRun = 0;
  static constexpr int kPortOfRecovery = 1;

  // The PID and the segment's ID are valid in the namespaces of the process that wrote the file,
  // which may be another container's.
  int pid = 0;  // zero if the file names none
  std::optional<int> segment;
  std::uint64_t segment_key = 0;
  bool single_user = false;
  std::string directory;
  std::int64_t start_time = 0;
  std::optional<int> port;

  // Nothing if there is no such file.
  static std::optional<LockFile> load(const std::string& data_directory);
  // A server writes the file in several steps, so any line may be missing.
  static LockFile parse(std::string_view text);

  // Whether a run of this tool, or the postgres that it started, wrote the file.
  bool is_from_this_tool() const {
    return pid != 0 && port == (single_user ? kPortOfRecovery : kPortOfRun);
  }
  // Whether anyone else did. A file that names no process yet is nobody's.
  bool is_from_server() const { return pid != 0 && !is_from_this_tool(); }

  friend bool operator==(const LockFile&, const LockFile&) = default;
};

}  // namespace pgpvac::datadir
