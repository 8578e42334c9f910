#include "run/admission.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "commit/replay.hpp"
#include "datadir/postmaster_opts.hpp"
#include "run/protection.hpp"
#include "run/recovery.hpp"
#include "run/write_access.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

bool is_root(const std::string& path, const std::string& root) {
  if (path.starts_with('/')) return path_exists(path) && canonical_path(path) == root;
  // Its base is unknown, so only its end can be compared.
  std::string_view end = path;
  while (end.starts_with("./") || end.starts_with("../")) end.remove_prefix(end.find('/') + 1);
  while (end.ends_with('/')) end.remove_suffix(1);
  return end == "." || root.ends_with(fmt::format("/{}", end));
}

bool is_standby(const DataDirectory& directory) {
  const ClusterState state = directory.control().state();
  return state == ClusterState::shut_down_in_recovery ||
         state == ClusterState::in_archive_recovery ||
         path_exists(directory.path("standby.signal")) ||
         path_exists(directory.path("recovery.signal"));
}

bool may_recover(const Options& options, const DataDirectory& directory) {
  if (options.dry_run) return false;
  if (is_standby(directory)) return options.promote;
  return (options.recover || options.promote) &&
         (directory.control().state() != ClusterState::shut_down ||
          path_exists(directory.path("backup_label")));
}

void require_clean_primary(const DataDirectory& directory) {
  if (is_standby(directory)) {
    throw Error(
        "this is a standby: its files may lack replayed changes, and once vacuumed it could not "
        "replay further",
        directory.root(),
        "Either vacuum the stopped primary and let this standby replay the result, or use "
        "--promote, which finishes its recovery and makes it a primary on a new timeline.");
  }
  if (path_exists(directory.path("backup_label"))) {
    throw Error("this is a base backup that has not been recovered", directory.root(),
                "Use --recover, or start and stop the server once. Do not remove backup_label.");
  }
  if (directory.control().state() != ClusterState::shut_down) {
    throw Error(
        "the server was not shut down cleanly, so its files lack changes that are only in the WAL",
        directory.root(),
        "Make sure that it is not running elsewhere. Then use --recover, or start it and stop it "
        "with pg_ctl stop -m fast.");
  }
}

void require_writable(const DataDirectory& directory) {
  for (const char* name : {".", ControlFile::kPath, "pg_wal", "pg_xact"}) {
    const std::string path = directory.path(name);
    if (::access(path.c_str(), R_OK | W_OK) != 0) throw system_error("write", path, errno);
  }
}

void finish_interrupted(RunContext& context, const DataDirectory& directory, RunPhase phase,
                        const datadir::Configuration& configuration) {
  if (phase == RunPhase::undoing) {
    throw Error("an --undo was interrupted here, so the server is fenced out", directory.root(),
                "Run --undo again with the same file.");
  }
  if (phase == RunPhase::without_wal && (!context.options.force || context.options.dry_run)) {
    throw Error(
        "a run with --no-wal was interrupted here; pages may be half written, so the server is "
        "fenced out",
        directory.root(),
        "Make this copy again, or use --undo if that run had an --undo-file. As a last resort, "
        "--force lifts the fence; run --check after it.");
  }
  if (context.options.dry_run) {
    throw Error("an earlier run was interrupted here, and a dry run cannot finish it",
                directory.root(), "Run without --dry-run, or start and stop the server.");
  }
  commit::Policy policy{
      .wal = phase == RunPhase::with_wal,
      .sync = context.options.sync,
      .retention = read_retention(directory, configuration, mvcc::Transactions(directory))};
  WriteAccess access(context, directory);
  context.has_written = true;
  commit::finish_interrupted_run(directory, access.guarded(policy), access.disk());
  context.report.notes.emplace_back(
      policy.wal ? "An earlier run had been interrupted; it was brought to a clean end first."
                 : "The fence of an interrupted --no-wal run was lifted. Run --check.");
}

}  // namespace

DataDirectory admit(RunContext& context, const datadir::Configuration& configuration) {
  DataDirectory directory(context.root);
  context.report.major = directory.version().major;
  if (!context.options.dry_run) {
    require_own_links(context, configuration);
    require_writable(directory);
  }
  const std::optional<RunStamp> stamp = directory.control().stamp();
  if (stamp && stamp->phase != RunPhase::finished) {
    finish_interrupted(context, directory, stamp->phase, configuration);
    directory = DataDirectory(context.root);
  }
  if (may_recover(context.options, directory)) {
    let_server_recover(context, directory, configuration, is_standby(directory));
    directory = DataDirectory(context.root);
  }
  require_clean_primary(directory);
  commit::WalFolder(directory).tail_at_shutdown();
  return directory;
}

void require_own_links(const RunContext& context, const datadir::Configuration& configuration) {
  const std::string& root = context.root;
  std::string origin = datadir::PostmasterOpts::load(root).data_directory();
  // The server may have been given a folder that holds only its configuration.
  if (!origin.empty() && path_exists(origin + "/postgresql.conf") &&
      !path_exists(origin + "/PG_VERSION")) {
    origin = configuration.text("data_directory").value_or(origin);
  }
  if (context.options.follow_links || origin.empty() || is_root(origin, root)) return;
  for (const char* folder : {"", "/base", "/pg_tblspc"}) {
    for (const std::string& name : list_directory(root + folder)) {
      const std::string link = fmt::format("{}{}/{}", root, folder, name);
      const bool holds_data =
          *folder != '\0' || name.starts_with("pg_") || name == "base" || name == "global";
      if (!holds_data || name == "pg_log" || name == "pg_stat_tmp" || !path_exists(link + "/."))
        continue;
      const std::string target = canonical_path(link);
      if (target.starts_with(root + "/")) continue;
      throw Error(
          fmt::format(
              "this directory was copied or moved from {}, and a link in it leads outside, to {}, "
              "which may still be the original's",
              origin, target),
          link,
          "Point the link at this copy's own files. Then, or if they are its own, add "
          "--follow-links.");
    }
  }
}

}  // namespace pgpvac
