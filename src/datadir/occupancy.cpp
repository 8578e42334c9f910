#include "datadir/occupancy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <ctime>

#include "datadir/file_status.hpp"
#include "datadir/interlock.hpp"
#include "datadir/processes.hpp"
#include "datadir/remains.hpp"

namespace pgpvac::datadir {
namespace {

using std::chrono::seconds;

std::string lock_path(const std::string& root) {
  return fmt::format("{}/{}", root, LockFile::kName);
}

void require_no_server_process(const ProcessSearch& processes, const std::string& root) {
  if (!processes.server) return;
  throw Error(
      fmt::format("a server is running on this data directory (process {})", *processes.server),
      lock_path(root), "Stop it with pg_ctl stop -m fast, and run again.");
}

// Only global/ and pg_wal/ need to be searched: a server that has any file open also has a shared
// catalog or a WAL segment open.
void require_no_writer(const std::string& folder) {
  for (const std::string& name : list_directory(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (!is_open_for_writing(path)) continue;
    throw Error(
        "a server is running on these files, perhaps in another container: a process has one "
        "of them open for writing",
        canonical_path(path),
        "Stop the server where it runs, and run again. Do not remove postmaster.pid.");
  }
}

// Whether the lock file was copied here along with the directory. A server creates the file as it
// starts, so a file that was created long after the start time in it must be a copy.
bool came_with_copy(const LockFile& lock, const FileStatus& status) {
  constexpr seconds kSlowestStart{600};
  if (status.was_copied()) return true;
  return lock.start_time > 0 && status.born &&
         std::chrono::floor<seconds>(*status.born - kSlowestStart).count() > lock.start_time;
}

// Whether the lock file names another directory that has an identical lock file. This directory is
// then a snapshot or a copy of that one.
bool belongs_to_original(const LockFile& lock, const std::string& root) {
  if (!lock.directory.starts_with('/') || !lock.segment || is_same_file(lock.directory, root))
    return false;
  try {
    return LockFile::load(lock.directory) == lock;
  } catch (const Error&) {
    return false;
  }
}

bool is_from_before_boot(const LockFile& lock, const FileStatus& status) {
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  const seconds boot{std::time(nullptr) - uptime.tv_sec - 1};
  return seconds(lock.start_time) < boot && status.written < boot;
}

// A server that was killed leaves its segment behind with no process attached, which proves it
// dead. An earlier server's segment may have the same ID, so the creator and the time must match.
bool left_its_segment(const LockFile& lock, const std::optional<AbandonedSegment>& segment) {
  return segment && segment->creator_pid == lock.pid && segment->made_at >= lock.start_time;
}

Error cannot_tell(const LockFile& lock, const std::string& root, const std::string& reason) {
  return {fmt::format("cannot tell whether a server is running on this data directory: "
                      "postmaster.pid names {}, {}",
                      lock.pid == 0 ? "no process" : fmt::format("process {}", lock.pid), reason),
          lock_path(root),
          "Make sure that no server uses this directory, in any container or on any machine. Then "
          "remove postmaster.pid, and run again."};
}

std::optional<Error> refusal_unless_stale(const LockFile& lock, const std::string& root) {
  const ProcessSearch processes = search_processes(root, lock.pid);
  require_no_server_process(processes, root);
  const auto segment = lock.segment ? require_segment_unused(*lock.segment, root) : std::nullopt;
  require_no_writer(root + "/global");

  const bool is_shared = is_on_shared_filesystem(root);
  const std::optional<FileStatus> status = FileStatus::of(lock_path(root));
  if (!status || came_with_copy(lock, *status) || (!is_shared && belongs_to_original(lock, root)))
    return std::nullopt;
  // Copies are ruled out first, because a copy's pg_wal may be a link to the running original's.
  require_no_writer(find_wal_folder(root));

  if (left_its_segment(lock, segment)) return std::nullopt;
  if (is_shared) return cannot_tell(lock, root, "and other machines can use this filesystem");
  // If the run that wrote the file were alive, in any container, it would hold the ToolLock.
  if (lock.is_from_this_tool() || is_from_before_boot(lock, *status)) return std::nullopt;
  if (lock.pid == 0) return cannot_tell(lock, root, "as when one is just starting");
  if (processes.suspect)
    return cannot_tell(lock, root, fmt::format("which may be process {} here", *processes.suspect));
  if (processes.complete) return std::nullopt;
  return cannot_tell(lock, root, "and not all processes of this machine can be seen from here");
}

}  // namespace

ToolLock::ToolLock(const std::string& root, bool to_write)
    : directory_(File::open(root, O_RDONLY | O_DIRECTORY)) {
  if (::flock(directory_.descriptor(), (to_write ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) {
    throw Error("another pgpvac-offline is running on this data directory", root,
                "Wait for it, or stop it with SIGTERM.");
  }
  // Some shared filesystems do not support flock(). That is safe, because on a shared filesystem
  // the ToolLock is never taken as proof that a lock file is stale.
  const int lock_error = errno;
  if (!is_on_shared_filesystem(root)) throw system_error("lock", root, lock_error);
}

std::optional<Error> refusal_unless_lock_is_stale(const std::string& root) {
  const std::optional<LockFile> lock = LockFile::load(root);
  return lock ? refusal_unless_stale(*lock, root) : std::nullopt;
}

std::optional<LockFile> require_no_server(const std::string& root) {
  std::optional<LockFile> lock = LockFile::load(root);
  if (!lock) return std::nullopt;
  if (const std::optional<Error> refusal = refusal_unless_stale(*lock, root)) throw Error(*refusal);
  return lock;
}

void require_no_sign_of_server(const std::string& root) {
  require_no_server_process(search_processes(root, 0), root);
  require_no_writer(root + "/global");
  require_no_writer(find_wal_folder(root));
}

}  // namespace pgpvac::datadir
