#include "datadir/data_directory.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/configuration.hpp"
#include "datadir/remains.hpp"

namespace pgpvac::datadir {
namespace {

const Version& read_version(const std::string& root) {
  const std::string path = root + "/PG_VERSION";
  const std::optional<std::string> text = read_version_file(path);
  if (!text) {
    throw Error("the data directory has no PG_VERSION, or one that holds no number", path,
                "Run --check. --repair makes the file anew, and --export works without it.");
  }
  const Version* version = find_version(*text);
  if (version != nullptr) return *version;
  throw Error(fmt::format("PostgreSQL version \"{}\" is not supported{}; {} to {} are", *text,
                          is_newer_than_supported(*text) ? " yet" : "",
                          supported_versions().front().name, supported_versions().back().name),
              path, "Use VACUUM in the server, if need be in single-user mode.");
}

ControlFile read_control(const std::string& root, const Version& version) {
  const std::string path = fmt::format("{}/{}", root, ControlFile::kPath);
  const auto bytes = read_file(path, ControlFile::kSize * 2);
  if (!bytes) {
    throw Error("pg_control is missing", path,
                "Check that the copy is complete. After pg_upgrade --link, use the new cluster. "
                "Otherwise --repair makes the file anew, and --export works without it.");
  }
  return {*bytes, version, path};
}

bool is_data_or_config_folder(const std::string& folder) {
  return ::access((folder + "/global/pg_control").c_str(), F_OK) == 0 ||
         ::access((folder + "/postgresql.conf").c_str(), F_OK) == 0;
}

// This and find_below() look for the folder that the user probably meant.
std::optional<std::string> find_above(std::string path) {
  while (path != "/") {
    path = parent_path(path);
    if (is_data_or_config_folder(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_below(const std::string& folder, int depth) {
  if (::access(folder.c_str(), R_OK | X_OK) != 0) return std::nullopt;
  if (is_data_or_config_folder(folder)) return folder;
  constexpr std::size_t kMostEntries = 64;
  const auto names = depth > 0 && ::access((folder + "/.").c_str(), F_OK) == 0
                         ? list_directory(folder)
                         : std::vector<std::string>{};
  for (std::size_t i = 0; i < std::min(names.size(), kMostEntries); ++i) {
    if (auto found = find_below(fmt::format("{}/{}", folder, names[i]), depth - 1)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string locate(const std::string& given) {
  if (!path_exists(given)) {
    // vacuumdb takes a database's name in this place.
    const bool is_bare_name = given.find('/') == std::string::npos;
    throw Error(
        "the data directory does not exist", given,
        fmt::format("Give the folder that holds PG_VERSION; SHOW data_directory prints it.{}",
                    is_bare_name ? " A database is selected with -d." : ""));
  }
  std::string root = canonical_path(given);
  // A database's folder has a PG_VERSION too.
  if (const std::string base = parent_path(root); base.ends_with("/base") &&
                                                  is_data_or_config_folder(parent_path(base)) &&
                                                  !is_data_or_config_folder(root)) {
    throw Error("this is inside a data directory, among its databases", root,
                fmt::format("Did you mean {}? Select a database with -d.", parent_path(base)));
  }
  if (path_exists(root + "/PG_VERSION")) return root;
  if (path_exists(root + "/global") && path_exists(root + "/base")) return root;
  if (path_exists(root + "/postgresql.conf")) {
    const auto named = Configuration::load(root, root + "/postgresql.conf").text("data_directory");
    if (named && path_exists(*named + "/PG_VERSION")) return canonical_path(*named);
    if (named) {
      throw Error(fmt::format("data_directory is \"{}\", which holds no PG_VERSION", *named),
                  root + "/postgresql.conf", "Mount it, or give the data directory itself.");
    }
  }
  std::optional<std::string> nearby = find_below(root, 2);
  if (!nearby) nearby = find_above(root);
  throw Error("this is not a PostgreSQL data directory: it has no PG_VERSION", root,
              nearby && nearby != root
                  ? fmt::format("Did you mean {}?", *nearby)
                  : "Give the folder that holds PG_VERSION; SHOW data_directory prints it.");
}

void become_owner(const std::string& root, bool to_write) {
  struct stat status {};
  if (::stat(root.c_str(), &status) != 0) throw system_error("examine", root, errno);
  if (::geteuid() == status.st_uid) return;
  const passwd* owner = ::getpwuid(status.st_uid);
  if (::geteuid() != 0) {
    if (!to_write) return;
    const std::string name = owner != nullptr ? owner->pw_name : fmt::format("#{}", status.st_uid);
    throw Error(fmt::format("the data directory belongs to {}", name), root,
                "Run as root, or as that user.");
  }
  const gid_t group = owner != nullptr ? owner->pw_gid : status.st_gid;
  const int joined =
      owner != nullptr ? ::initgroups(owner->pw_name, group) : ::setgroups(0, nullptr);
  if (joined != 0 || ::setgid(group) != 0 || ::setuid(status.st_uid) != 0) {
    throw system_error("become the data directory's owner", root, errno);
  }
}

DataDirectory::DataDirectory(std::string root)
    : root_(std::move(root)),
      version_(&read_version(root_)),
      control_(read_control(root_, *version_)) {}

DataDirectory::DataDirectory(std::string root, const ControlFile& control)
    : root_(std::move(root)), version_(find_version(control.version().major)), control_(control) {}

DataDirectory DataDirectory::open_what_remains(std::string root) {
  const Version* guess = read_version_file(root + "/PG_VERSION") ? nullptr : guess_version(root);
  const Version& version = guess != nullptr ? *guess : read_version(root);
  const bool is_lost = control_file_damage(root).has_value();
  const ControlFile control =
      is_lost ? stand_in_control(root, version) : read_control(root, version);
  DataDirectory directory(std::move(root), control);
  directory.control_is_guessed_ = is_lost;
  return directory;
}

std::string DataDirectory::path(std::string_view relative) const {
  return fmt::format("{}/{}", root_, relative);
}

std::string DataDirectory::in_wal(std::string_view name) const {
  return fmt::format("{}/{}", version_->wal_folder(), name);
}

// A run builds several paths for each relation. Reserving room for the file name, which callers
// append, keeps each to one allocation.
std::string DataDirectory::database_path(Oid tablespace, Oid database) const {
  constexpr std::size_t kRoomForFile = 48;
  std::string folder;
  folder.reserve(root_.size() + kRoomForFile);
  folder += root_;
  if (tablespace == kGlobalTablespace) {
    folder += "/global";
    return folder;
  }
  if (tablespace == kDefaultTablespace) {
    folder += "/base/";
  } else {
    folder += fmt::format("/pg_tblspc/{}/PG_{}_{}/", tablespace.value, version_->name,
                          version_->catalog_version);
  }
  folder += std::to_string(database.value);
  return folder;
}

std::string DataDirectory::fork_path(RelFileLocator relation, Fork fork) const {
  return datadir::fork_path(database_path(relation.tablespace, relation.database) + '/' +
                                std::to_string(relation.file_number.value),
                            fork);
}

std::string fork_path(std::string main_path, Fork fork) {
  // In the order of ForkNumber, relpath.h.
  constexpr std::array kSuffixes = {"", "_fsm", "_vm", "_init"};
  main_path += kSuffixes.at(static_cast<std::size_t>(fork));
  return main_path;
}

std::string segment_path(std::string fork_path, std::uint32_t segment) {
  if (segment != 0) (fork_path += '.') += std::to_string(segment);
  return fork_path;
}

}  // namespace pgpvac::datadir
