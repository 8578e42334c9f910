#include "datadir/occupancy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/error.hpp"

namespace pgpvac::datadir {
namespace {

std::string line_of(std::string_view text, int number) {
  for (; number > 1; --number) {
    const std::size_t end = text.find('\n');
    text = end == std::string_view::npos ? "" : text.substr(end + 1);
  }
  return std::string(text.substr(0, text.find('\n')));
}

bool process_may_use(pid_t pid, const struct stat& root) {
  if (pid == ::getpid() || (::kill(pid, 0) != 0 && errno == ESRCH)) return false;
  // A server works inside its data directory. One that is elsewhere serves the original of this
  // copy, or only has the same number; one that is nowhere is a zombie.
  struct stat working {};
  if (::stat(fmt::format("/proc/{}/cwd", pid).c_str(), &working) != 0) {
    return errno != ENOENT || ::access(fmt::format("/proc/{}", pid).c_str(), F_OK) != 0;
  }
  return working.st_dev == root.st_dev && working.st_ino == root.st_ino;
}

// Whether the segment was made for this directory. Nothing if that cannot be found out.
std::optional<bool> is_interlock_of(int id, const struct stat& root) {
  const void* address = ::shmat(id, nullptr, SHM_RDONLY);
  if (reinterpret_cast<std::intptr_t>(address) == -1)
    return errno == EINVAL || errno == EIDRM ? std::optional(false) : std::nullopt;
  const auto header = load<InterlockHeader>(static_cast<const std::byte*>(address));
  ::shmdt(address);
  return header.magic == InterlockHeader::kMagic && header.device == root.st_dev &&
         header.inode == root.st_ino;
}

}  // namespace

bool require_segment_unused(int id, const std::string& root) {
  struct stat directory {};
  if (::stat(root.c_str(), &directory) != 0) throw system_error("examine", root, errno);
  shmid_ds status{};
  if (::shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz < sizeof(InterlockHeader))
    return false;
  const std::optional<bool> belongs = is_interlock_of(id, directory);
  if (status.shm_nattch == 0 || !belongs.value_or(true)) return belongs.value_or(false);
  throw Error(
      "processes of an earlier server are still running on this data directory", root,
      fmt::format("End the processes attached to shared memory segment {}, and run again.", id));
}

ToolLock::ToolLock(const std::string& root, bool to_write)
    : directory_(File::open(root, O_RDONLY | O_DIRECTORY)) {
  // Where a filesystem has no such locks, postmaster.pid must do alone.
  if (::flock(directory_.descriptor(), (to_write ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK) {
    throw Error("another pgpvac-offline is running on this data directory", root,
                "Wait for it, or stop it with SIGTERM.");
  }
}

void require_no_server(const std::string& root) {
  const std::string path = root + "/postmaster.pid";
  const auto bytes = read_file(path, 8192);
  if (!bytes) return;
  struct stat status {};
  if (::stat(root.c_str(), &status) != 0) throw system_error("examine", root, errno);

  // A server in single-user mode writes its number negated.
  const long signed_pid = std::strtol(line_of(as_text(*bytes), 1).c_str(), nullptr, 10);
  if (signed_pid == 0 || signed_pid > INT_MAX || signed_pid < -INT_MAX) {
    throw Error("postmaster.pid names no process, so a server may be starting or running", path,
                "If you are sure that none is, remove the file.");
  }
  const auto pid = static_cast<pid_t>(std::labs(signed_pid));
  if (process_may_use(pid, status)) {
    throw Error(fmt::format("a server is running on this data directory (process {})", pid), path,
                "Stop it with pg_ctl stop -m fast, and run again.");
  }
  const std::string interlock = line_of(as_text(*bytes), 7);  // a key, then an id
  char* after_key = nullptr;
  std::strtoul(interlock.c_str(), &after_key, 10);
  char* after_id = nullptr;
  const long id = std::strtol(after_key, &after_id, 10);
  if (after_id != after_key) require_segment_unused(static_cast<int>(id), root);
}

}  // namespace pgpvac::datadir
