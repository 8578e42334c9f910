#include "cli/log_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "datadir/configuration.hpp"
#include "datadir/configuration_files.hpp"
#include "datadir/data_directory.hpp"

namespace pgpvac::cli {
namespace {

namespace fs = std::filesystem;
using Status = struct stat;

constexpr const char* kChooseAnother =
    "Give --log-file a file of its own outside the cluster, as in /var/log/postgresql.";

// Absolute, with links resolved as far as the path exists.
fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  fs::path result = fs::weakly_canonical(whole, error);
  return error ? whole : result;
}

// Nothing is reported here of a data directory that is missing or unreadable. The run does that,
// and its error then goes to the log.
std::string data_directory_of(const Options& options) {
  try {
    return options.data_directory.empty() ? "" : datadir::locate(options.data_directory);
  } catch (const Error&) {
    return "";
  }
}

// The data directory, the folder that was given for it, and wherever the links to its data lead.
std::vector<std::string> folders_of_cluster(const std::string& root, const Options& options) {
  if (root.empty()) return {};
  std::vector<std::string> folders{root, options.data_directory};
  for (const char* parent : {"", "/base", "/pg_tblspc"}) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(root + parent, error)) {
      const std::string name = entry.path().filename();
      const bool holds_data = *parent != '\0' || name == "base" || name == "global" ||
                              (name.starts_with("pg_") && name != "pg_log");
      if (holds_data) folders.push_back(entry.path());
    }
  }
  return folders;
}

void require_outside_clusters(const fs::path& file, std::span<const std::string> own_folders) {
  for (fs::path folder = file.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    const auto is_folder = [&](const std::string& own) {
      std::error_code error;
      return fs::equivalent(own, folder, error);
    };
    if (::access((folder / "global/pg_control").c_str(), F_OK) == 0 ||
        std::ranges::any_of(own_folders, is_folder)) {
      throw Error(fmt::format("the log file would lie inside {}, which is part of a cluster",
                              folder.string()),
                  file, kChooseAnother);
    }
  }
}

// The files in which the server finds settings, as far as they can be read.
std::vector<std::string> configuration_files(const std::string& root, const Options& options) {
  std::vector<std::string> files;
  try {
    const auto configuration = datadir::Configuration::load(root, options.config_file);
    if (configuration.file().empty()) return files;
    datadir::read_configuration(configuration.file(), [&](const datadir::Assignment& line) {
      files.push_back(line.place.substr(0, line.place.rfind(':')));
    });
  } catch (const Error&) {
    return files;
  }
  return files;
}

void require_no_other_purpose(const fs::path& file, const std::string& root,
                              const Options& options) {
  const auto is_file = [&](const std::string& other) {
    return !other.empty() && resolved(other) == file;
  };
  const std::array<std::pair<const char*, std::string>, 6> others = {
      {{options.mode == Mode::undo ? "--undo" : "--undo-file", options.undo_file},
       {"--file", options.heap_file},
       {"--toast-file", options.toast_file},
       {"--export", options.export_directory},
       {"--salvage", options.salvage_directory},
       {"--config-file", options.config_file}}};
  for (const auto& [flag, path] : others) {
    if (is_file(path))
      throw Error(fmt::format("--log-file and {} name the same file", flag), file, kChooseAnother);
  }
  // The server also reads a file that does not exist yet, if it is in an include_dir.
  if (file.extension() == ".conf" ||
      (!root.empty() && std::ranges::any_of(configuration_files(root, options), is_file))) {
    throw Error("the log file would be a configuration file", file, kChooseAnother);
  }
}

// The server's user may write to folders such as /var/log/postgresql. A link that it has put there
// must not make root append to a file of that user's choice.
void require_roots_own_links(const std::string& path) {
  fs::path so_far;
  for (const fs::path& part : fs::absolute(path)) {
    so_far /= part;
    if (Status status{};
        ::lstat(so_far.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid != 0) {
      throw Error("the path of the log file has another user's link, which root does not follow",
                  so_far, "Give --log-file the path to which the link leads.");
    }
  }
}

// Heap files, WAL and undo files all have zeros near their start, and no log has.
bool starts_like_text(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return true;
  std::array<std::byte, 512> start{};
  const std::size_t size = File::open(path, O_RDONLY).read_some(0, start);
  return std::count(start.data(), start.data() + size, std::byte{0}) == 0;
}

// A terminal or a pipe, such as /dev/stderr, may take the log too.
void require_fit_for_appending(const std::string& path, const Status& status) {
  const auto refuse = [&](const char* cause) { throw Error(cause, path, kChooseAnother); };
  if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) return;
  if (!S_ISREG(status.st_mode)) refuse("the log file is a folder or a device");
  if (status.st_nlink > 1) refuse("the log file is a hard link, so it is some other file too");
  if (!starts_like_text(path)) refuse("the log file exists, and holds something other than text");
}

File open_or_create(const std::string& path, bool exists) {
  constexpr unsigned kMode = 0640;  // that of the server's logs on Debian
  try {
    // O_EXCL follows no link. O_NONBLOCK refuses a pipe that nobody reads, instead of waiting.
    File file = File::open(
        path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | (exists ? 0 : O_CREAT | O_EXCL), kMode);
    ::fcntl(file.descriptor(), F_SETFL, O_APPEND);
    return file;
  } catch (const Error& error) {
    const int number = error.error_number();
    if (number == EEXIST)
      throw Error("the log file is a link that leads nowhere", path, kChooseAnother);
    throw Error(system_error("open the log file", path, number).failure().cause, path,
                "Give --log-file a file in a folder that exists, and that this user may write to.",
                number);
  }
}

}  // namespace

File open_log_file(const std::string& path, const Options& options) {
  const std::string root = data_directory_of(options);
  const bool is_root = ::geteuid() == 0;
  if (is_root) require_roots_own_links(path);
  require_outside_clusters(resolved(path), folders_of_cluster(root, options));
  require_no_other_purpose(resolved(path), root, options);

  Status status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists) require_fit_for_appending(path, status);
  File file = open_or_create(path, exists);
  // Some filesystems do not let root give a file away. The log serves this run all the same.
  if (!exists && is_root && !root.empty() && ::stat(root.c_str(), &status) == 0)
    std::ignore = ::fchown(file.descriptor(), status.st_uid, status.st_gid);
  return file;
}

}  // namespace pgpvac::cli
