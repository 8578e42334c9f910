#include "datadir/occupancy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <ctime>

#include "datadir/file_traces.hpp"
#include "datadir/interlock.hpp"
#include "datadir/processes.hpp"

namespace pgpvac::datadir {
namespace {

using std::chrono::seconds;

std::string lock_path(const std::string& root) {
  return fmt::format("{}/{}", root, LockFile::kName);
}

void require_none_found(const ProcessSearch& processes, const std::string& root) {
  if (!processes.server) return;
  throw Error(
      fmt::format("a server is running on this data directory (process {})", *processes.server),
      lock_path(root), "Stop it with pg_ctl stop -m fast, and run again.");
}

// A server that has any file open has a shared catalog or a WAL segment among them.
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

// The lock came here in a copy of the directory. A server that started here would have made a new
// file, at once.
bool came_with_copy(const LockFile& lock, const FileTraces& traces) {
  constexpr seconds kSlowestStart{600};
  if (traces.was_copied()) return true;
  return lock.start_time > 0 && traces.born &&
         std::chrono::floor<seconds>(*traces.born - kSlowestStart).count() > lock.start_time;
}

// The lock names another directory, which has the very same lock. So this is a snapshot or a copy.
bool belongs_to_original(const LockFile& lock, const std::string& root) {
  if (!lock.directory.starts_with('/') || !lock.segment || is_same_file(lock.directory, root))
    return false;
  try {
    return LockFile::load(lock.directory) == lock;
  } catch (const Error&) {
    return false;
  }
}

bool is_from_before_boot(const LockFile& lock, const FileTraces& traces) {
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  const seconds boot{std::time(nullptr) - uptime.tv_sec - 1};
  return seconds(lock.start_time) < boot && traces.written < boot;
}

// A server that was killed leaves its segment behind. An earlier server's may have the same number.
bool has_left(const LockFile& lock, const std::optional<AbandonedSegment>& segment) {
  return segment && segment->creator == lock.pid && segment->made_at >= lock.start_time;
}

Error undecided(const LockFile& lock, const std::string& root, const std::string& reason) {
  return {fmt::format("cannot tell whether a server is running on this data directory: "
                      "postmaster.pid names {}, {}",
                      lock.pid == 0 ? "no process" : fmt::format("process {}", lock.pid), reason),
          lock_path(root),
          "Make sure that no server uses this directory, in any container or on any machine. Then "
          "remove postmaster.pid, and run again."};
}

std::optional<Error> doubt_about(const LockFile& lock, const std::string& root) {
  const ProcessSearch processes = search_processes(root, lock.pid);
  require_none_found(processes, root);
  const auto segment = lock.segment ? require_segment_unused(*lock.segment, root) : std::nullopt;
  require_no_writer(root + "/global");

  const bool is_shared = is_on_shared_filesystem(root);
  const std::optional<FileTraces> traces = FileTraces::of(lock_path(root));
  if (!traces || came_with_copy(lock, *traces) || (!is_shared && belongs_to_original(lock, root)))
    return std::nullopt;
  // Only now, because a copy's pg_wal may be a link to that of the running original.
  require_no_writer(root + "/pg_wal");

  if (has_left(lock, segment)) return std::nullopt;
  if (is_shared) return undecided(lock, root, "and other machines can use this filesystem");
  // A run that was still alive, in whichever container, would have kept us from the ToolLock.
  if (lock.is_from_this_tool() || is_from_before_boot(lock, *traces)) return std::nullopt;
  if (lock.pid == 0) return undecided(lock, root, "as when one is just starting");
  if (processes.suspect)
    return undecided(lock, root, fmt::format("which may be process {} here", *processes.suspect));
  if (processes.complete) return std::nullopt;
  return undecided(lock, root, "and not all processes of this machine can be seen from here");
}

}  // namespace

ToolLock::ToolLock(const std::string& root, bool to_write)
    : directory_(File::open(root, O_RDONLY | O_DIRECTORY)) {
  if (::flock(directory_.descriptor(), (to_write ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) {
    throw Error("another pgpvac-offline is running on this data directory", root,
                "Wait for it, or stop it with SIGTERM.");
  }
  // Some shared filesystems have no such locks. Nothing relies on this one there.
  const int lock_error = errno;
  if (!is_on_shared_filesystem(root)) throw system_error("lock", root, lock_error);
}

std::optional<Error> doubt_about_lock(const std::string& root) {
  const std::optional<LockFile> lock = LockFile::load(root);
  return lock ? doubt_about(*lock, root) : std::nullopt;
}

std::optional<LockFile> require_no_server(const std::string& root) {
  std::optional<LockFile> lock = LockFile::load(root);
  if (!lock) return std::nullopt;
  if (const std::optional<Error> doubt = doubt_about(*lock, root)) throw Error(*doubt);
  return lock;
}

void require_no_sign_of_server(const std::string& root) {
  require_none_found(search_processes(root, 0), root);
  require_no_writer(root + "/global");
  require_no_writer(root + "/pg_wal");
}

}  // namespace pgpvac::datadir
