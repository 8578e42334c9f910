#include "modes/export/destination.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
std::string checked_folder(std::string given, const datadir::DataDirectory& cluster) {
  while (given.size() > 1 && given.back() == '/') given.pop_back();
  std::string folder = path_exists(given) ? canonical_path(given)
                                          : canonical_path(parent_path(given)) + '/' +
                                                given.substr(given.rfind('/') + 1);

  std::vector<std::string> taken = {cluster.root(), cluster.path("pg_wal")};
  for (const std::string& name : list_directory(cluster.path("pg_tblspc"))) {
    taken.push_back(cluster.path("pg_tblspc/" + name));
  }
  for (const std::string& path : taken) {
    if (path_exists(path) && (folder + '/').starts_with(canonical_path(path) + '/')) {
      throw Error(
          "the salvage folder lies inside the cluster", folder,
          "Give --salvage a folder outside the data directory, its tablespaces and its WAL.");
    }
  }
  return folder;
}

}  // namespace

void OutputFile::append(std::string_view text) {
  constexpr std::size_t kBufferBytes = std::size_t{1} << 20;
  buffer_ += text;
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::finish() {
  flush();
  file_.sync();
}

void OutputFile::flush() {
  file_.write(written_, text_bytes(buffer_));
  written_ += buffer_.size();
  buffer_.clear();
}

Destination::Destination(const std::string& folder, const datadir::DataDirectory& cluster)
    : folder_(checked_folder(folder, cluster)) {
  if (!path_exists(folder_)) {
    if (::mkdir(folder_.c_str(), 0700) != 0) throw system_error("create", folder_, errno);
    sync_folder(parent_path(folder_));
  }
  // Refuses now, and not at the first dead row of a long scan.
  if (::access((folder_ + "/.").c_str(), R_OK | W_OK | X_OK) != 0) {
    throw system_error("use the salvage folder", folder_, errno);
  }
}

Destination::~Destination() {
  for (const std::string& path : unpublished_) ::unlink(unfinished(path).c_str());
}

void Destination::require_free(const std::string& name) const {
  const std::string path = folder_ + '/' + name;
  if (path_exists(path)) {
    throw Error("an earlier export would be overwritten", path,
                "Give --salvage another folder, or move the earlier export away.");
  }
  if (path_exists(unfinished(path))) {
    throw Error("an unfinished export is in the way", unfinished(path),
                "If no other run writes it, remove it: its rows are still in the cluster.");
  }
}

OutputFile Destination::create(const std::string& name) {
  require_free(name);
  const std::string path = folder_ + '/' + name;
  OutputFile file(File::open(unfinished(path), O_WRONLY | O_CREAT | O_EXCL, 0600));
  unpublished_.push_back(path);
  return file;
}

void Destination::publish() {
  for (; !unpublished_.empty(); unpublished_.pop_back()) {
    const std::string& path = unpublished_.back();
    if (std::rename(unfinished(path).c_str(), path.c_str()) != 0) {
      throw system_error("rename", unfinished(path), errno);
    }
  }
  sync_folder(folder_);
}

}  // namespace pgpvac::row_export
