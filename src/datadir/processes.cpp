#include "datadir/processes.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pgpvac::datadir {
namespace {

struct ProcessStatus {
  bool named_like_server = false;
  uid_t user = 0;
  int own_pid = 0;  // as the process itself sees it
};

// Nothing if the process has ended, or is hidden.
std::optional<ProcessStatus> status_of(int pid) {
  std::ifstream file(fmt::format("/proc/{}/status", pid));
  if (!file) return std::nullopt;
  ProcessStatus status{.own_pid = pid};
  for (std::string line; std::getline(file, line);) {
    // The last field of Uid is the filesystem UID. That of NSpid is the PID in the innermost
    // namespace.
    const char* last = line.c_str() + (line.rfind('\t') + 1);
    if (line.starts_with("Name:"))
      status.named_like_server = line.ends_with("postgres") || line.ends_with("postmaster");
    if (line.starts_with("Uid:")) status.user = static_cast<uid_t>(std::strtoul(last, nullptr, 10));
    if (line.starts_with("NSpid:")) status.own_pid = std::atoi(last);
  }
  return status;
}

bool sees_all_processes() {
  constexpr ino_t kInitialPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO, linux/proc_ns.h
  struct stat own {};
  // Where /proc is mounted with hidepid, process 1 is among the hidden.
  return ::stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == kInitialPidNamespace &&
         status_of(1);
}

}  // namespace

ProcessSearch search_processes(const std::string& root, int pid_in_lock_file) {
  struct stat directory {};
  if (::stat(root.c_str(), &directory) != 0) throw system_error("examine", root, errno);
  ProcessSearch search{.complete = sees_all_processes()};
  for (const std::string& name : list_directory("/proc")) {
    const int pid = std::atoi(name.c_str());
    const auto status = pid > 0 && pid != ::getpid() ? status_of(pid) : std::nullopt;
    if (!status) continue;
    const bool has_lock_pid = status->own_pid == pid_in_lock_file;
    if (!has_lock_pid && !status->named_like_server) continue;

    struct stat cwd_status {};
    if (::stat(fmt::format("/proc/{}/cwd", pid).c_str(), &cwd_status) != 0) {
      const bool is_hidden = errno != ENOENT && errno != ESRCH;  // those mean it has ended
      if (is_hidden && has_lock_pid &&
          (status->named_like_server || status->user == directory.st_uid))
        search.suspect = pid;
    } else if (cwd_status.st_dev == directory.st_dev && cwd_status.st_ino == directory.st_ino) {
      if (!status->named_like_server) {
        search.suspect = pid;
      } else if (has_lock_pid || !search.server) {
        search.server = pid;
      }
    }
  }
  return search;
}

}  // namespace pgpvac::datadir
