#include "commit/filesystems.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/error.hpp"

namespace pgpvac::commit {
namespace {

bool filesystem_sync_reports_errors() {
  utsname system{};
  if (::uname(&system) != 0) return false;
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  const long minor = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  return major > 5 || (major == 5 && minor >= 8);
}

// Others, such as FUSE, may not pass a sync of the whole filesystem on to their storage.
bool syncs_as_a_whole(const File& file) {
  struct statfs filesystem {};
  if (::fstatfs(file.descriptor(), &filesystem) != 0) return false;
  const auto type = static_cast<std::uint32_t>(filesystem.f_type);
  return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
         type == TMPFS_MAGIC;
}

void sync_filesystem(const File& folder) {
  if (::syncfs(folder.descriptor()) != 0) throw system_error("sync", folder.path(), errno);
}

}  // namespace

void Filesystems::watch(const std::string& folder) {
  if (!filesystem_sync_reports_errors() || ::access(folder.c_str(), R_OK) != 0) return;
  File file = File::open(folder, O_RDONLY | O_NONBLOCK);
  if (syncs_as_a_whole(file)) watched_.try_emplace(filesystem_of(folder).device, std::move(file));
}

bool Filesystems::sync(std::span<const std::string> paths) const {
  std::set<std::string_view> folders;
  std::set<const File*> needed;
  for (const std::string& path : paths) {
    if (!folders.insert(std::string_view(path).substr(0, path.rfind('/'))).second) continue;
    const auto found = watched_.find(filesystem_of(path).device);
    if (found == watched_.end()) return false;
    needed.insert(&found->second);
  }
  for (const File* folder : needed) sync_filesystem(*folder);
  return true;
}

// Forked workers share the watching descriptors, and each failure is told to one of them once.
void Filesystems::write_back() const {
  for (const auto& [device, folder] : watched_)
    sync_filesystem(File::open(folder.path(), O_RDONLY | O_NONBLOCK));
}

}  // namespace pgpvac::commit
