#include "datadir/server_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/interlock.hpp"
#include "datadir/occupancy.hpp"

namespace pgpvac::datadir {
namespace {

constexpr unsigned kOwnerFileMode = 0600;       // PG_FILE_MODE_OWNER, file_perm.h
constexpr unsigned kGroupFileMode = 0640;       // PG_FILE_MODE_GROUP
constexpr unsigned kGroupDirectoryMode = 0750;  // PG_DIR_MODE_GROUP

struct stat status_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw system_error("examine", path, errno);
  return status;
}

}  // namespace

class ServerLock::Interlock {
 public:
  Interlock(const std::string& root, std::optional<std::uint16_t> port) {
    const struct stat directory = status_of(root);
    create(port ? *port * 1000U + 1 : static_cast<std::uint32_t>(directory.st_ino), root);
    address_ = ::shmat(id_, nullptr, 0);
    if (reinterpret_cast<std::intptr_t>(address_) == -1) {
      const int attach_error = errno;
      ::shmctl(id_, IPC_RMID, nullptr);
      throw system_error("attach a System V shared memory segment", "", attach_error);
    }
    store(static_cast<std::byte*>(address_), InterlockHeader{.magic = InterlockHeader::kMagic,
                                                             .creator_pid = ::getpid(),
                                                             .total_size = sizeof(InterlockHeader),
                                                             .device = directory.st_dev,
                                                             .inode = directory.st_ino});
  }
  Interlock(const Interlock&) = delete;
  Interlock& operator=(const Interlock&) = delete;
  ~Interlock() {
    ::shmctl(id_, IPC_RMID, nullptr);
    ::shmdt(address_);
  }

  std::uint32_t key() const { return key_; }
  int id() const { return id_; }

 private:
  // A starting server tries the same keys in the same order, so it finds the segment even when
  // someone has removed postmaster.pid.
  void create(std::uint32_t first_key, const std::string& root) {
    constexpr std::uint32_t kMostKeys = 1U << 16;
    for (key_ = first_key; key_ - first_key < kMostKeys;) {
      const auto key = static_cast<key_t>(key_);
      id_ = ::shmget(key, sizeof(InterlockHeader), IPC_CREAT | IPC_EXCL | S_IRUSR | S_IWUSR);
      if (id_ >= 0) return;
      if (errno != EEXIST) break;
      const int other = ::shmget(key, 0, 0);
      if (!require_segment_unused(other, root) || ::shmctl(other, IPC_RMID, nullptr) != 0) ++key_;
    }
    throw system_error("create a System V shared memory segment", "", errno);
  }

  std::uint32_t key_ = 0;
  int id_ = -1;
  void* address_;
};

// Overwrites the command line in place, and puts it back at the end.
class ServerLock::ProcessTitle {
 public:
  ProcessTitle() {
    const auto file = File::open_if_exists("/proc/self/cmdline", O_RDONLY);
    std::array<std::byte, 4096> bytes{};
    original_ = as_text(Bytes(bytes).first(file ? file->read_some(0, bytes) : 0));
    if (original_.empty() || terminated_text(text_bytes(original_)) != program_invocation_name) {
      original_.clear();
      return;
    }
    std::string title =
        "postgres: " + original_.substr(original_.rfind('/', original_.find('\0')) + 1);
    std::replace(title.begin(), title.end(), '\0', ' ');
    title.resize(original_.size() - 1, '\0');
    title.copy(program_invocation_name, title.size());
  }
  ProcessTitle(const ProcessTitle&) = delete;
  ProcessTitle& operator=(const ProcessTitle&) = delete;
  ~ProcessTitle() { original_.copy(program_invocation_name, original_.size()); }

 private:
  std::string original_;
};

ServerLock::ServerLock(const std::string& root, bool sync, std::optional<std::uint16_t> port)
    : root_(root),
      path_(root + "/" + LockFile::kName),
      stale_(require_no_server(root)),
      barrier_(root),
      title_(std::make_unique<ProcessTitle>()),
      interlock_(std::make_unique<Interlock>(root, port)) {
  // The file appears whole or not at all: an empty one would keep the server from starting.
  const std::string temporary_path = root + "/pgpvac-offline.pid";
  ::unlink(temporary_path.c_str());
  const File temporary = File::open(temporary_path, O_WRONLY | O_CREAT | O_EXCL, file_mode(root));
  try {
    // lock_file.hpp lists the lines. The status is PM_STATUS_STOPPING, pidfile.h.
    temporary.write(
        0, text_bytes(fmt::format("{}\n{}\n{}\n{}\n\n\n{:9} {:9}\nstopping\n", ::getpid(), root,
                                  std::time(nullptr), LockFile::kPortOfRun, interlock_->key(),
                                  interlock_->id())));
    if (sync) temporary.sync();
    inode_ = status_of(temporary_path).st_ino;
    if (::link(temporary_path.c_str(), path_.c_str()) != 0) {
      if (errno != EEXIST) throw system_error("create", path_, errno);
      if (LockFile::load(root) != stale_) {
        throw Error("a server is starting on this data directory", path_,
                    "Keep whatever starts the server from doing so, and run again.");
      }
      ::unlink(path_.c_str());
      if (::link(temporary_path.c_str(), path_.c_str()) != 0)
        throw system_error("create", path_, errno);
    }
  } catch (...) {
    ::unlink(temporary_path.c_str());
    throw;
  }
  ::unlink(temporary_path.c_str());
  descriptor_ = ::fcntl(temporary.descriptor(), F_DUPFD_CLOEXEC, 0);
}

ServerLock::~ServerLock() {
  if (held()) ::unlink(path_.c_str());
  ::close(descriptor_);
}

bool ServerLock::held() const {
  struct stat status {};
  return ::stat(path_.c_str(), &status) == 0 && status.st_ino == inode_;
}

void ServerLock::verify() const {
  if (held()) return;
  if (const std::optional<LockFile> other = LockFile::load(root_);
      other && other->is_from_server()) {
    throw Error(
        "postmaster.pid was removed or replaced during the run: a server has started on this data "
        "directory, perhaps in another container",
        path_, "Keep whatever starts the server from doing so during a run.");
  }
  throw Error("postmaster.pid was removed or replaced during the run, so a server could start",
              path_, "Find out what removed it. Then start the server, or run again.");
}

unsigned file_mode(const std::string& root) {
  const bool group_reads = (status_of(root).st_mode & kGroupDirectoryMode) == kGroupDirectoryMode;
  return group_reads ? kGroupFileMode : kOwnerFileMode;
}

}  // namespace pgpvac::datadir
