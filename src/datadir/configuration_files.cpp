#include "datadir/configuration_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datadir/file_status.hpp"

namespace pgpvac::datadir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMainName = "/postgresql.conf";
constexpr unsigned kMaxIncludeDepth = 10;  // CONF_FILE_MAX_DEPTH, conffiles.h
constexpr unsigned kMostFiles = 100'000;
constexpr std::size_t kMostFileBytes = std::size_t{64} << 20;

bool readable(const std::string& path) {
  return ::access(path.c_str(), R_OK) == 0;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

class IncludeReader {
 public:
  explicit IncludeReader(const AssignmentSink& take) : take_(take) {}

  void read(const std::string& file, unsigned depth) {
    if (is_folder(file)) throw Error("a configuration file is a folder", file, kFixConfiguration);
    const auto bytes = read_file(file, kMostFileBytes);
    if (!bytes) throw system_error("open the configuration", file, ENOENT);
    parse_configuration(as_text(*bytes), file, [&](const Assignment& line) {
      if (line.name == "include" || line.name == "include_if_exists") {
        const std::string path = target(file, line);
        if (line.name == "include" || readable(path)) include(path, line, depth + 1);
      } else if (line.name == "include_dir") {
        include_folder(target(file, line), line, depth + 1);
      } else {
        take_(line);
      }
    });
  }

 private:
  static std::string target(const std::string& file, const Assignment& line) {
    if (line.value.find_first_not_of(" \t\r\n") == std::string::npos)
      throw Error(line.name + " names nothing", line.place, kFixConfiguration);
    if (line.value.starts_with('/')) return line.value;
    // Like the server, this resolves ".." without regard to links.
    return (fs::path(parent_path(file)) / line.value).lexically_normal();
  }

  [[noreturn]] static void fail(const std::string& path, const Assignment& line,
                                std::string_view why) {
    throw Error(fmt::format("could not include \"{}\": {}", printable(path), why), line.place,
                kFixConfiguration);
  }

  void include(const std::string& path, const Assignment& line, unsigned depth) {
    if (!path_exists(path)) fail(path, line, "there is no such file");
    if (depth > kMaxIncludeDepth) fail(path, line, "includes nest too deeply, or in a circle");
    if (++included_ > kMostFiles) fail(path, line, "too many files are included");
    read(path, depth);
  }

  void include_folder(const std::string& folder, const Assignment& line, unsigned depth) {
    if (!path_exists(folder) || !is_folder(folder)) fail(folder, line, "there is no such folder");
    for (const std::string& name : list_directory(folder)) {
      const std::string path = fs::path(folder) / name;
      if (!name.starts_with('.') && name.ends_with(".conf") && !is_folder(path))
        include(path, line, depth);
    }
  }

  const AssignmentSink& take_;
  unsigned included_ = 0;
};

// The file's data_directory setting, or empty. The file may belong to another cluster, so an error
// in it is only logged.
std::string data_directory_named_in(const std::string& file) {
  std::string directory;
  try {
    read_configuration(file, [&](const Assignment& line) {
      if (line.name == "data_directory") directory = line.value;
    });
  } catch (const Error& error) {
    log::debug(error.what());
  }
  return directory;
}

// The postgresql.conf with which the server last started, or empty. A relative path is of no use,
// because the server's working directory is not on record.
std::string last_main_file(const PostmasterOpts& last_start) {
  std::string file = last_start.setting("config_file");
  if (file.empty() && !last_start.directory.empty())
    file = last_start.directory + std::string(kMainName);
  return file.starts_with('/') ? file : "";
}

// Whether postmaster.opts describes a start in another directory, as it does in a copy.
bool started_elsewhere(const std::string& data_directory, const PostmasterOpts& last_start,
                       const std::string& last_file) {
  std::string started_in = last_start.setting("data_directory");
  if (started_in.empty()) started_in = data_directory_named_in(last_file);
  if (started_in.empty()) started_in = last_start.directory;
  return started_in.starts_with('/') && !is_same_file(started_in, data_directory);
}

std::vector<std::string> readable_entries(const std::string& folder) {
  if (!is_folder(folder) || !readable(folder)) return {};
  std::vector<std::string> paths = list_directory(folder);
  for (std::string& path : paths) path.insert(0, folder + '/');
  return paths;
}

std::string debian_file(const std::string& data_directory, const std::string& root) {
  for (const std::string& version : readable_entries(root)) {
    for (const std::string& cluster : readable_entries(version)) {
      std::string file = cluster + std::string(kMainName);
      if (is_same_file(data_directory_named_in(file), data_directory)) return file;
    }
  }
  return "";
}

}  // namespace

void read_configuration(const std::string& file, const AssignmentSink& take) {
  IncludeReader(take).read(file, 0);
}

std::string find_configuration(const std::string& data_directory, const PostmasterOpts& last_start,
                               const std::string& debian_root) {
  std::string own = data_directory + std::string(kMainName);
  std::string last = last_main_file(last_start);
  if (!last.empty() && last != own && !started_elsewhere(data_directory, last_start, last) &&
      path_exists(last)) {
    return last;
  }
  if (path_exists(own)) return own;
  if (std::string file = debian_file(data_directory, debian_root); !file.empty()) return file;
  // A copy without a configuration of its own is best described by its original's.
  return readable(last) ? last : "";
}

}  // namespace pgpvac::datadir
