#include "modes/export/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.hpp"

namespace pgpvac::row_export {
namespace {

std::string unfinished(const std::string& path) {
  return path + ".part";
}

void sync_folder(const std::string& path) {
  File::open(path, O_RDONLY | O_DIRECTORY).sync();
}

// The absolute path of the folder, which need not exist yet. An Error if it is in the cluster.
std::string checked_folder(const Destination::Place& place) {
  std::string given = place.folder;
  while (given.size() > 1 && given.back() == '/') given.pop_back();
  std::string folder = path_exists(given) ? canonical_path(given)
                                          : canonical_path(parent_path(given)) + '/' +
                                                given.substr(given.rfind('/') + 1);
  if (place.cluster == nullptr) return folder;

  const datadir::DataDirectory& cluster = *place.cluster;
  std::vector<std::string> taken = {cluster.root(), cluster.wal_path()};
  for (const std::string& name : list_directory(cluster.path("pg_tblspc"))) {
    taken.push_back(cluster.path("pg_tblspc/" + name));
  }
  for (const std::string& path : taken) {
    if (path_exists(path) && (folder + '/').starts_with(canonical_path(path) + '/')) {
      throw Error(
          fmt::format("the folder of {} lies inside the cluster", place.flag), folder,
          fmt::format("Give {} a folder outside the data directory, its tablespaces and its WAL.",
                      place.flag));
    }
  }
  return folder;
}

void require_free(const std::string& path, std::string_view flag) {
  if (path_exists(path)) {
    throw Error("an earlier export would be overwritten", path,
                fmt::format("Give {} another folder, or move the earlier export away.", flag));
  }
  if (path_exists(unfinished(path))) {
    throw Error("an unfinished export is in the way", unfinished(path),
                "If no other run writes it, remove it: its rows are still in the cluster.");
  }
}

}  // namespace

Destination::Destination(const Place& place, std::vector<std::string> names)
    : folder_(checked_folder(place)),
      sync_(place.sync),
      names_(std::move(names)),
      unpublished_(names_.size()) {
  if (!path_exists(folder_)) {
    if (::mkdir(folder_.c_str(), 0700) != 0) throw system_error("create", folder_, errno);
    if (sync_) sync_folder(parent_path(folder_));
  }
  // Refuses now, and not at the first row of a long scan.
  if (::access((folder_ + "/.").c_str(), R_OK | W_OK | X_OK) != 0) {
    throw system_error(fmt::format("use the folder of {}", place.flag), folder_, errno);
  }
  if (list_directory(folder_).empty()) return;
  for (std::size_t file = 0; file < names_.size(); ++file) require_free(path_of(file), place.flag);
}

Destination::~Destination() {
  for (std::size_t file = 0; file < names_.size(); ++file) {
    if (unpublished_[file]) ::unlink(unfinished(path_of(file)).c_str());
  }
}

// The flag is set first, because a worker is killed without warning when another one fails.
File Destination::open(std::size_t file) const {
  const std::string path = unfinished(path_of(file));
  if (unpublished_[file].exchange(true)) return File::open(path, O_WRONLY | O_NOFOLLOW);
  try {
    return File::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  } catch (const Error&) {
    unpublished_[file] = false;  // it may be another run's
    throw;
  }
}

// The device starts on each large piece at once, so that the final sync has little left to wait
// for.
void Destination::write(const File& file, std::uint64_t offset, std::string_view text) const {
  constexpr std::size_t kLeastBytes = std::size_t{256} << 10;
  constexpr std::uint64_t kMemoryPage = 4096;
  file.write(offset, text_bytes(text));
  if (!sync_ || text.size() < kLeastBytes) return;
  // The pages at both ends are shared with the neighbouring pieces, which would have to wait.
  const std::uint64_t first = align_up(offset, kMemoryPage);
  const std::uint64_t end = (offset + text.size()) / kMemoryPage * kMemoryPage;
  ::sync_file_range(file.descriptor(), static_cast<off_t>(first), static_cast<off_t>(end - first),
                    SYNC_FILE_RANGE_WRITE);
}

// Each fsync() waits for the device, so many small files are first written out all together.
void Destination::sync_files() const {
  constexpr std::ptrdiff_t kManyFiles = 32;
  if (std::count(unpublished_.span().begin(), unpublished_.span().end(), true) > kManyFiles &&
      ::syncfs(File::open(folder_, O_RDONLY | O_DIRECTORY).descriptor()) != 0)
    throw system_error("sync", folder_, errno);
  for (std::size_t file = 0; file < names_.size(); ++file) {
    if (unpublished_[file]) open(file).sync();
  }
}

void Destination::publish() {
  if (sync_) sync_files();
  for (std::size_t file = 0; file < names_.size(); ++file) {
    if (!unpublished_[file]) continue;
    const std::string path = path_of(file);
    if (std::rename(unfinished(path).c_str(), path.c_str()) != 0) {
      throw system_error("rename", unfinished(path), errno);
    }
    unpublished_[file] = false;
  }
  if (sync_) sync_folder(folder_);
}

}  // namespace pgpvac::row_export
