// The folders that the server needs, and its right to use them and their files.
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "catalog/names.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

// Those of initdb, parents first. An archiver or a version control system that drops empty folders
// takes most of them. The server makes the ones inside pg_wal itself.
std::vector<std::string_view> folders_of(const Version& version) {
  return {"global",
          "base",
          version.wal_folder(),
          version.commit_log_folder(),
          "pg_commit_ts",
          "pg_dynshmem",
          "pg_logical",
          "pg_logical/mappings",
          "pg_logical/snapshots",
          "pg_multixact",
          "pg_multixact/members",
          "pg_multixact/offsets",
          "pg_notify",
          "pg_replslot",
          "pg_serial",
          "pg_snapshots",
          "pg_stat",
          "pg_stat_tmp",
          "pg_subtrans",
          "pg_tblspc",
          "pg_twophase"};
}

// The server writes none of these.
bool is_only_read(std::string_view path) {
  return path.ends_with("/PG_VERSION") || path.ends_with(".history") || path.ends_with(".backup");
}

struct Denied {
  std::vector<std::string> paths;
  bool cannot_be_read = false;
};

// A tablespace's files are four levels down. The limit also ends any loop of links.
// NOLINTNEXTLINE(misc-no-recursion)
void find_denied(const datadir::DataDirectory& directory, const std::string& relative, int levels,
                 Denied& denied) {
  const std::string path = directory.path(relative);
  const auto is_denied = [&](int mode) {
    return ::access(path.c_str(), mode) != 0 && errno == EACCES;
  };
  if (is_denied(is_only_read(path) ? R_OK : R_OK | W_OK)) {
    denied.paths.push_back(relative);
    denied.cannot_be_read |= is_denied(R_OK);
    if (is_denied(R_OK)) return;
  }
  // Most files are relations' at the last level, and need no look of their own.
  if (levels == 0 || ::access((path + "/.").c_str(), F_OK) != 0) return;
  const bool is_tablespace = parent_path(relative) == "pg_tblspc";
  const std::string own_folder = fmt::format("PG_{}_", directory.version().name);
  for (const std::string& name : list_directory(path)) {
    if (name == "lost+found" || (is_tablespace && !name.starts_with(own_folder))) continue;
    find_denied(directory, fmt::format("{}/{}", relative, name), levels - 1, denied);
  }
}

// Nothing shows whether these two folders were empty.
std::string what_was_in(const Examination& exam, std::span<const std::string> missing) {
  std::string text;
  if (std::ranges::count(missing, "pg_twophase") > 0 &&
      (exam.directory.control().max_prepared_transactions() > 0 ||
       exam.directory.control_is_guessed()))
    text +=
        "If pg_twophase held prepared transactions that the WAL no longer has, they now count as "
        "rolled back. ";
  if (std::ranges::count(missing, "pg_replslot") > 0)
    text += "If pg_replslot held replication slots, they are gone. ";
  return text.substr(0, text.size() - 1);
}

}  // namespace

// checkDataDir, miscinit.c
void check_permissions(Examination& exam) {
  const std::string& root = exam.directory.root();
  const std::string quoted = catalog::for_shell(root);
  struct stat status {};
  if (::stat(root.c_str(), &status) != 0) throw system_error("examine", root, errno);
  const bool group_may_read = exam.directory.version().allows_group_access();
  if ((status.st_mode & ((group_may_read ? S_IWGRP : S_IRWXG) | S_IRWXO)) != 0) {
    exam.add(
        {ProblemCode::permissions,
         fmt::format("the data directory has the mode {:04o}, and the server accepts only 0700{}",
                     status.st_mode & 0777, group_may_read ? " and 0750" : ""),
         fmt::format("Run: chmod 0700 {}", quoted)});
  }
  if (status.st_uid == 0) {
    return exam.add(
        {ProblemCode::permissions,
         "the data directory belongs to root, and the server does not run as root",
         fmt::format("Give it to the server's account, as in: chown -R postgres: {}", quoted)});
  }
  if ((status.st_mode & S_IWUSR) == 0) {
    exam.found.notes.emplace_back(
        "This directory is write-protected, so the permissions of its files were not checked.");
    return;
  }
  if (::geteuid() != status.st_uid) return;

  Denied denied;
  for (const std::string_view folder : folders_of(exam.directory.version())) {
    if (folder.find('/') == std::string_view::npos)
      find_denied(exam.directory, std::string(folder), 4, denied);
  }
  if (denied.paths.empty()) return;
  const passwd* owner = ::getpwuid(status.st_uid);
  const std::string name = owner != nullptr ? owner->pw_name : std::to_string(status.st_uid);
  exam.add({.code = ProblemCode::permissions,
            .message = fmt::format("{}, who owns the data directory, may not read or write {}",
                                   name, list_of(denied.paths, 5)),
            .advice = fmt::format(
                "As root, run: chown -RL {0} {1} && find -L {1} -exec chmod u+rwX {{}} +",
                catalog::for_shell(name), quoted),
            .bars = denied.cannot_be_read ? Bars::reading : Bars::nothing,
            .count = denied.paths.size()});
}

void check_folders(Examination& exam) {
  if (!exam.found.flaws.empty() && exam.found.flaws.back().bars == Bars::reading) return;
  std::vector<std::string> missing;
  std::vector<Change> changes;
  for (const std::string_view folder : folders_of(exam.directory.version())) {
    const std::string path = exam.directory.path(folder);
    if (::access((path + "/.").c_str(), F_OK) == 0) continue;
    const bool holds_relations = folder == "global" || folder == "base";
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0) {
      const bool is_link = S_ISLNK(status.st_mode) && errno == ENOENT;
      exam.add(
          {ProblemCode::folder_missing,
           fmt::format("{} is {}", folder, is_link ? "a link that leads nowhere" : "not a folder"),
           fmt::format("{}remove it, and run --check again: rm {}",
                       is_link ? "Mount the volume that it leads to. If that is gone for good, "
                               : "Copy it elsewhere, ",
                       catalog::for_shell(path)),
           Cure::none, is_link && !holds_relations ? Bars::writing : Bars::reading});
    } else if (holds_relations) {
      exam.add({ProblemCode::folder_missing,
                fmt::format("{} is missing, and with it {}", folder,
                            folder == "base" ? "the databases" : "the shared catalogs"),
                folder == "base"
                    ? "Mount it, or restore the cluster from a backup."
                    : "Restore the cluster from a backup. Without one, --export gets the rows out.",
                Cure::none, Bars::reading});
    } else {
      missing.emplace_back(folder);
      changes.push_back({Change::Kind::make_folder, std::string(folder)});
    }
  }
  if (missing.empty()) return;
  exam.add(
      {.code = ProblemCode::folder_missing,
       .message = fmt::format("{} {} missing", list_of(missing, missing.size()),
                              missing.size() == 1 ? "is" : "are"),
       .advice =
           "If one of them is a volume of its own, mount it. Otherwise --repair makes them anew.",
       .cure = Cure::lossless,
       .bars = Bars::writing,
       .changes = std::move(changes),
       .aftermath = what_was_in(exam, missing),
       .count = missing.size()});
}

}  // namespace pgpvac::startup
