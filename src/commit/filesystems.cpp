#include "commit/filesystems.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"

namespace pgpvac::commit {
namespace {

// For this many files or more, listing their folders is cheaper than a stat(2) of each file.
constexpr std::size_t kFewestForListing = 2000;

using Names = std::set<std::string, std::less<>>;

// Other types, such as FUSE, may not pass syncfs(2) on to their storage.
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

// The last component of each mount point's path. Empty if the mount table cannot be read.
Names mount_point_names() {
  const auto close = [](FILE* file) { ::endmntent(file); };
  const std::unique_ptr<FILE, decltype(close)> table(::setmntent("/proc/self/mounts", "r"));
  if (!table) return {};
  Names names;
  mntent entry{};
  std::array<char, 4 * PATH_MAX> line{};
  while (::getmntent_r(table.get(), &entry, line.data(), line.size()) != nullptr) {
    const std::string_view point = entry.mnt_dir;
    names.emplace(point.substr(point.rfind('/') + 1));
  }
  return names;
}

}  // namespace

bool filesystem_sync_reports_errors() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "5.17") >= 0;
}

// This must not use a watching descriptor. Forked workers share those, and the kernel reports a
// failure only once for each, so this call could take the report away from a sync that needs it.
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

// With very many paths, a plain file is taken to be on the filesystem of its folder, unless some
// mount point has the same name. That needs the mount table; without it, each file is examined.
std::vector<std::string> Filesystems::sync(std::span<const std::string> paths) const {
  if (watched_.empty()) return {paths.begin(), paths.end()};
  struct Folder {
    const File* watcher = nullptr;
    Names exceptions;  // links and possible mount points, which may lead to another filesystem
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
        folder.exceptions.insert(std::move(other));
    }
    return folder.exceptions.contains(name) ? watcher_of(path) : folder.watcher;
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
