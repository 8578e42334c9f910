#include "datadir/file_status.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "base/error.hpp"

namespace pgpvac::datadir {
namespace {

// The f_type of statfs(2). Not all of them are in linux/magic.h.
constexpr std::array<std::uint32_t, 13> kSharedFilesystems{
    0x00006969,  // NFS
    0x0000517B,  // SMB
    0xFF534D42,  // CIFS
    0xFE534D42,  // SMB2
    0x00C36400,  // CephFS
    0x65735546,  // FUSE, and so virtiofs and GlusterFS
    0x01021997,  // 9p
    0x786F4256,  // VirtualBox's shared folders
    0x01161970,  // GFS2
    0x7461636F,  // OCFS2
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
};

FileStatus::Time time_of(const statx_timestamp& time) {
  // A file's time can be set to anything, but 64 bits of nanoseconds end in the year 2262.
  constexpr std::int64_t kLatestSecond = INT64_MAX / 1'000'000'000 - 1;
  return std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, 0, kLatestSecond)) +
         FileStatus::Time(time.tv_nsec);
}

std::optional<FileStatus> status_of(const std::string& path, int flags) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw system_error("examine", path, errno);
  }
  const bool has_birth = (status.stx_mask & STATX_BTIME) != 0 && status.stx_btime.tv_sec != 0;
  return FileStatus{.born = has_birth ? std::optional(time_of(status.stx_btime)) : std::nullopt,
                    .written = time_of(status.stx_mtime),
                    .changed = time_of(status.stx_ctime),
                    .names = status.stx_nlink};
}

}  // namespace

std::optional<FileStatus> FileStatus::of(const std::string& path) {
  return status_of(path, 0);
}

std::optional<FileStatus> FileStatus::of_link(const std::string& path) {
  return status_of(path, AT_SYMLINK_NOFOLLOW);
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return std::filesystem::equivalent(one, other, ignored);
}

bool is_on_shared_filesystem(const std::string& path) {
  struct statfs status {};
  if (::statfs(path.c_str(), &status) != 0) throw system_error("examine", path, errno);
  return std::ranges::count(kSharedFilesystems, static_cast<std::uint32_t>(status.f_type)) != 0;
}

int take_read_lease(const File& file) {
  // The kernel signals a lease's holder when a writer comes. The usual SIGIO would end this
  // process, whereas SIGURG is ignored.
  const bool leased = ::fcntl(file.descriptor(), F_SETSIG, SIGURG) == 0 &&
                      ::fcntl(file.descriptor(), F_SETLEASE, F_RDLCK) == 0;
  return leased ? 0 : errno;
}

bool is_open_for_writing(const std::string& path) {
  try {
    // The kernel refuses a read lease with EAGAIN while the file is open for writing. NFS also does
    // so whenever the client holds no delegation, so there the answer proves nothing.
    return take_read_lease(File::open(path, O_RDONLY | O_NONBLOCK)) == EAGAIN &&
           !is_on_shared_filesystem(path);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace pgpvac::datadir
