#include "commit/filesystems.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"

namespace pgpvac::commit {
namespace {

// From here on, listing folders is cheaper than examining each file.
constexpr std::size_t kFewestForListing = 2000;

using Names = std::set<std::string, std::less<>>;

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

// The last part of each one's path. None if the kernel does not tell.
Names mount_point_names() {
  Names names;
  std::ifstream mounts("/proc/self/mounts");
  for (std::string line; std::getline(mounts, line);) {
    const std::string point = line.substr(0, line.find(' ', line.find(' ') + 1));
    names.insert(point.substr(point.rfind('/') + 1));
  }
  return names;
}

}  // namespace

bool filesystem_sync_reports_errors() {
  utsname system{};
  if (::uname(&system) != 0) return false;
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  const long minor = *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0;
  return major > 5 || (major == 5 && minor >= 17);
}

// It takes a descriptor of its own. Forked workers share the watching descriptors, and each failure
// is told to one of them once.
void write_back_filesystem(const std::string& folder) {
  sync_filesystem(File::open(folder, O_RDONLY | O_DIRECTORY));
}

void Filesystems::watch(const std::string& root) {
  if (!filesystem_sync_reports_errors()) return;
  for (const char* parent : {"", "/base", "/pg_tblspc"}) {
    try {
      for (const std::string& name : list_directory(root + parent))
        watch_folder(fmt::format("{}{}/{}", root, parent, name));
    } catch (const Error& error) {
      log::debug(error.what());
    }
  }
}

void Filesystems::watch_folder(const std::string& folder) {
  if (::access((folder + "/.").c_str(), R_OK) != 0) return;
  File file = File::open(folder, O_RDONLY | O_DIRECTORY);
  if (syncs_as_a_whole(file)) watched_.try_emplace(filesystem_of(folder).device, std::move(file));
}

const File* Filesystems::watcher_of(const std::string& path) const {
  const auto found = watched_.find(filesystem_of(path).device);
  return found != watched_.end() ? &found->second : nullptr;
}

std::vector<std::string> Filesystems::sync(std::span<const std::string> paths) const {
  if (watched_.empty()) return {paths.begin(), paths.end()};
  struct Folder {
    const File* watcher = nullptr;
    Names strangers;  // may lie on another filesystem
  };
  const Names mounts = paths.size() >= kFewestForListing ? mount_point_names() : Names{};
  std::map<std::string_view, Folder> folders;
  const auto watcher_by_folder = [&](const std::string& path) {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    const auto [entry, is_new] = folders.try_emplace({path.data(), path.size() - name.size()});
    Folder& folder = entry->second;
    if (is_new) {
      folder = {watcher_of(parent_path(path)), mounts};
      for (std::string& other : list_all_but_plain_files(parent_path(path)))
        folder.strangers.insert(std::move(other));
    }
    return folder.strangers.contains(name) ? watcher_of(path) : folder.watcher;
  };

  std::set<const File*> needed;
  std::vector<std::string> left;
  for (const std::string& path : paths) {
    if (const File* watcher = mounts.empty() ? watcher_of(path) : watcher_by_folder(path)) {
      needed.insert(watcher);
    } else {
      left.push_back(path);
    }
  }
  for (const File* watcher : needed) sync_filesystem(*watcher);
  return left;
}

void Filesystems::write_back(const std::string& path) const {
  if (const File* watcher = watcher_of(path)) write_back_filesystem(watcher->path());
}

}  // namespace pgpvac::commit
