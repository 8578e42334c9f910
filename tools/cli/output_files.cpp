#include "cli/output_files.hpp"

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

struct Target {
  std::string_view flag;
  std::string path;
  int open_flags;

  // `fault` completes a sentence about the file.
  Error refusal(std::string_view fault) const {
    return {fmt::format("the file of {} {}", flag, fault), path,
            fmt::format("Give {} a file of its own outside the cluster, as in /var/log/postgresql.",
                        flag)};
  }
};

// Absolute, with links resolved as far as the path exists.
fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  fs::path result = fs::weakly_canonical(whole, error);
  return error ? whole : result;
}

// Nothing is reported here of a data directory that is missing or unreadable. The run does that,
// and its error then goes to the file.
std::string data_directory_of(const Options& options) {
  try {
    return options.data_directory.empty() ? "" : datadir::locate(options.data_directory);
  } catch (const Error&) {
    return "";
  }
}

// The data directory, the folder of its configuration if that was given, and wherever the links to
// its data lead.
std::vector<std::string> folders_of_cluster(const std::string& root, const Invocation& invocation) {
  if (root.empty()) return {};
  std::vector<std::string> folders{root, invocation.options.data_directory,
                                   invocation.cluster_folder};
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

void require_outside_clusters(const Target& target, std::span<const std::string> own_folders) {
  for (fs::path folder = resolved(target.path).parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    const auto is_folder = [&](const std::string& own) {
      std::error_code error;
      return fs::equivalent(own, folder, error);
    };
    if (::access((folder / "global/pg_control").c_str(), F_OK) == 0 ||
        std::ranges::any_of(own_folders, is_folder)) {
      throw target.refusal(
          fmt::format("would lie inside {}, which is part of a cluster", folder.string()));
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

void require_no_other_purpose(const Target& target, const std::string& root,
                              const Invocation& invocation) {
  const Options& options = invocation.options;
  const fs::path file = resolved(target.path);
  const auto is_file = [&](const std::string& other) {
    return !other.empty() && resolved(other) == file;
  };
  const std::vector<std::pair<std::string_view, std::string>> paths = {
      {options.mode == Mode::undo ? "--undo" : "--undo-file", options.undo_file},
      {"--file", options.heap_file},
      {"--toast-file", options.toast_file},
      {"--export", options.export_directory},
      {"--salvage", options.salvage_directory},
      {"--config-file", options.config_file},
      {"--log-file", invocation.log_file}};
  for (const auto& [flag, path] : paths) {
    if (flag != target.flag && is_file(path))
      throw target.refusal(fmt::format("is also given to {}", flag));
  }
  // The server also reads a file that does not exist yet, if it is in an include_dir.
  if (file.extension() == ".conf" ||
      (!root.empty() && std::ranges::any_of(configuration_files(root, options), is_file))) {
    throw target.refusal("would be a configuration file");
  }
}

// The server's user may write to folders such as /var/log/postgresql. A link that it has put there
// must not make root write to a file of that user's choice.
void require_roots_own_links(const Target& target) {
  fs::path so_far;
  for (const fs::path& part : fs::absolute(target.path)) {
    so_far /= part;
    if (Status status{};
        ::lstat(so_far.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid != 0) {
      throw Error(fmt::format("the path of {} has another user's link, which root does not follow",
                              target.flag),
                  so_far, fmt::format("Give {} the path to which the link leads.", target.flag));
    }
  }
}

// Heap files, WAL and undo files all have zeros near their start, and no log or report has.
bool starts_like_text(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return true;
  std::array<std::byte, 512> start{};
  const std::size_t size = File::open(path, O_RDONLY).read_some(0, start);
  return std::count(start.data(), start.data() + size, std::byte{0}) == 0;
}

// A terminal or a pipe, such as /dev/stderr, will do too.
void require_fit_for_text(const Target& target, const Status& status) {
  if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)) return;
  if (!S_ISREG(status.st_mode)) throw target.refusal("is a folder, a disk or a socket");
  if (status.st_nlink > 1) throw target.refusal("is a hard link, so it is some other file too");
  if (!starts_like_text(target.path)) throw target.refusal("holds something other than text");
}

File open_or_create(const Target& target, bool exists) {
  constexpr unsigned kMode = 0640;  // that of the server's logs on Debian
  // O_EXCL follows no link. O_NONBLOCK refuses a pipe that nobody reads, instead of waiting.
  const int flags = O_WRONLY | O_NOCTTY | O_NONBLOCK | (exists ? 0 : O_CREAT | O_EXCL);
  try {
    File file = File::open(target.path, flags | target.open_flags, kMode);
    ::fcntl(file.descriptor(), F_SETFL, target.open_flags & O_APPEND);
    return file;
  } catch (const Error& error) {
    const int number = error.error_number();
    if (number == EEXIST) throw target.refusal("is a link that leads nowhere");
    const std::string action = fmt::format("open the file of {}", target.flag);
    throw Error(system_error(action, target.path, number).failure().cause, target.path,
                "Give a file in a folder that exists, and that this user may write to.", number);
  }
}

File vet_and_open(const Target& target, const Invocation& invocation) {
  const std::string root = data_directory_of(invocation.options);
  const bool is_root = ::geteuid() == 0;
  if (is_root) require_roots_own_links(target);
  require_outside_clusters(target, folders_of_cluster(root, invocation));
  require_no_other_purpose(target, root, invocation);

  Status status{};
  const bool exists = ::stat(target.path.c_str(), &status) == 0;
  if (exists) require_fit_for_text(target, status);
  File file = open_or_create(target, exists);
  // Some filesystems do not let root give a file away. It serves this run all the same.
  if (!exists && is_root && !root.empty() && ::stat(root.c_str(), &status) == 0)
    std::ignore = ::fchown(file.descriptor(), status.st_uid, status.st_gid);
  return file;
}

}  // namespace

File open_log_file(const Invocation& invocation) {
  return vet_and_open({"--log-file", invocation.log_file, O_APPEND}, invocation);
}

File open_report_file(const Invocation& invocation) {
  return vet_and_open({"--report-file", invocation.report_file, O_TRUNC}, invocation);
}

}  // namespace pgpvac::cli
