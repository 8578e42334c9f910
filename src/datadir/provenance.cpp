#include "datadir/provenance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "datadir/file_status.hpp"
#include "datadir/lock_file.hpp"
#include "datadir/postmaster_opts.hpp"

namespace pgpvac::datadir {
namespace {

std::string recorded_origin(const std::string& root, const Configuration& configuration) {
  std::string origin = PostmasterOpts::load(root).data_directory();
  // The server may have been given a folder that holds only its configuration.
  if (origin.starts_with('/') && path_exists(origin + "/postgresql.conf") &&
      !path_exists(origin + "/PG_VERSION")) {
    origin = configuration.text("data_directory").value_or(origin);
  }
  if (origin.starts_with('/')) return origin;
  // The snapshot of a running server has its lock file, which gives the full path.
  const std::optional<LockFile> lock = LockFile::load(root);
  return lock && !lock->is_from_this_tool() && lock->directory.starts_with('/') ? lock->directory
                                                                                : origin;
}

// The base of a relative path is unknown, so only its end can be compared.
bool may_lead_to(std::string_view relative, const std::string& root) {
  while (relative.starts_with("./") || relative.starts_with("../"))
    relative.remove_prefix(relative.find('/') + 1);
  while (relative.ends_with('/')) relative.remove_suffix(1);
  return relative.empty() || relative == "." || relative == ".." ||
         root.ends_with(fmt::format("/{}", relative));
}

// Where a server has run, pg_control was made first. Then the start wrote postmaster.opts, and then
// the server wrote pg_control again. No way of copying files leaves the times in that order: cp -a
// makes pg_control after both writes, and cp -r writes each file as soon as it has made it.
bool was_copied_since_last_start(const std::string& root) {
  const auto start = FileStatus::of(root + "/postmaster.opts");
  const auto version = FileStatus::of(root + "/PG_VERSION");
  const auto control = FileStatus::of(fmt::format("{}/{}", root, ControlFile::kPath));
  const auto folder = FileStatus::of(root + "/global");
  if (!version || !control || !folder) return false;
  if (!start) return version->was_copied();
  // Without birth times, the ctime of PG_VERSION stands in: after initdb, only a copy, a chown or a
  // chmod moves it.
  if (!control->born) return version->changed >= start->written;
  // cp -al makes new folders for the old files, and rsync puts new files into old folders.
  if (std::max(control->born, folder->born) >= start->written) return true;
  // pg_control was not written after the start. That means a copy if it was written as soon as it
  // was made. Otherwise the start failed early, when it had written only postmaster.opts.
  constexpr std::chrono::seconds kTimeToCopyOneFile{1};
  return control->written <= start->written &&
         control->written - *control->born < kTimeToCopyOneFile;
}

}  // namespace

Provenance Provenance::of(const std::string& root, const Configuration& configuration) {
  const std::string origin = recorded_origin(root, configuration);
  const bool is_full_path = origin.starts_with('/');
  return {.origin = origin,
          .is_copy = is_full_path ? !is_same_file(origin, root)
                                  : !may_lead_to(origin, root) || was_copied_since_last_start(root),
          .knows_last_start = is_full_path || path_exists(root + "/postmaster.opts")};
}

// A base backup that was packed with tar has no links, and whoever unpacks it makes new ones.
bool Provenance::may_have_inherited(const std::string& link) const {
  if (!is_copy || knows_last_start) return is_copy;
  const auto status = FileStatus::of_link(link);
  return !status || status->was_copied();
}

// The last write of a shutdown, and of a run of this tool, is that of pg_control.
std::optional<std::string> file_newer_than_shutdown(const DataDirectory& directory,
                                                    const std::string& tablespace) {
  const auto control = FileStatus::of(directory.path(ControlFile::kPath));
  if (!control || directory.control().state() != ClusterState::shut_down) return std::nullopt;
  // A file server sets file times by its own clock, which may differ from this machine's.
  constexpr std::chrono::seconds kMostClockSkew{600};
  const bool is_shared =
      is_on_shared_filesystem(tablespace) || is_on_shared_filesystem(directory.root());
  const std::chrono::seconds skew = is_shared ? kMostClockSkew : std::chrono::seconds(0);
  const std::string databases = version_folder(tablespace, directory.version());
  for (const std::string& database : list_directory(databases)) {
    const std::string folder = fmt::format("{}/{}", databases, database);
    if (!path_exists(folder + "/.")) continue;
    for (const std::string& name : list_directory(folder)) {
      std::string path = fmt::format("{}/{}", folder, name);
      const auto file = FileStatus::of(path);
      if (file && file->written - skew > control->written) return path;
    }
  }
  return std::nullopt;
}

std::string version_folder(const std::string& tablespace, const Version& version) {
  return fmt::format("{}/PG_{}_{}", tablespace, version.name, version.catalog_version);
}

}  // namespace pgpvac::datadir
