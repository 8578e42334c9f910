#include "run/recovery.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "commit/local_disk.hpp"
#include "datadir/occupancy.hpp"
#include "datadir/pending_wal.hpp"
#include "datadir/server_lock.hpp"
#include "datadir/standby.hpp"
#include "datadir/start_barrier.hpp"
#include "datadir/wal_segments.hpp"
#include "run/own_files.hpp"
#include "run/promotion_request.hpp"
#include "run/protection.hpp"
#include "run/recovery_command.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

bool is_set(const datadir::Configuration& configuration, const char* name) {
  return !configuration.text(name).value_or("").empty();
}

// The folder that a command such as `cp %p /archive/%f` copies to, or nothing.
std::string folder_in(const std::string& archive_command) {
  const std::size_t end = archive_command.rfind("/%f");
  if (end == std::string::npos) return "";
  const std::size_t start = archive_command.find_last_of(" \t'\">=", end) + 1;
  return archive_command[start] == '/' ? archive_command.substr(start, end - start) : "";
}

// The server takes the first timeline for which it finds no history file, and only restore_command
// lets it look in the archive. If two clusters send one timeline there, a restore can mix their
// WAL. Returns a note if that cannot be ruled out.
std::optional<std::string> vet_next_timeline(const DataDirectory& directory,
                                             const datadir::Configuration& configuration) {
  if (!archives_wal(directory, configuration) ||
      is_set(datadir::recovery_settings_of(directory, configuration), "restore_command") ||
      (!is_set(configuration, "archive_command") && !is_set(configuration, "archive_library"))) {
    return std::nullopt;
  }
  const std::string folder = folder_in(configuration.text("archive_command").value_or(""));
  if (folder.empty() || ::access(folder.c_str(), R_OK | X_OK) != 0) {
    return "Without a restore_command, the archive could not be asked which timelines are taken. "
           "Before you start the server, make sure that it has no history file for the new one, or "
           "archive elsewhere.";
  }
  const std::string own = fmt::format("{:08X}.history", directory.control().checkpoint().timeline);
  for (const std::string& name : list_directory(folder)) {
    // The command may add an ending, such as .gz.
    const std::string history = name.substr(0, own.size());
    if (!history.ends_with(".history") || history <= own ||
        path_exists(directory.wal_path(history)))
      continue;
    throw Error("the archive has a timeline that this standby does not know, and might take again",
                fmt::format("{}/{}", folder, name),
                "Set restore_command; --promote asks it for history files only. On a copy that "
                "must not archive, set archive_mode to off.");
  }
  return std::nullopt;
}

// An older major would fall back to the checkpoint before, take the unreadable record for the end
// of the WAL, and so drop every later transaction.
void require_last_checkpoint(const DataDirectory& directory) {
  if (!directory.version().control_has_prior_checkpoint() ||
      path_exists(directory.path("backup_label")))
    return;
  const ControlFile& control = directory.control();
  datadir::WalSegments segments(
      directory, datadir::later_timeline_in_pg_wal(directory).value_or(
                     std::max(control.checkpoint().timeline, control.min_recovery_timeline())));
  datadir::WalSegments own(directory, control.checkpoint().timeline);
  if (own.read_from(control.checkpoint_lsn()).next() ||
      segments.read_from(control.checkpoint_lsn()).next())
    return;
  throw Error(fmt::format("the checkpoint record at {} cannot be read, and a recovery would drop "
                          "all that came after it",
                          to_string(control.checkpoint_lsn())),
              directory.wal_path(),
              "Do not start the server. Put that WAL back from the archive or a standby, or run "
              "--check for the other ways.");
}

std::string promotion_note(const DataDirectory& promoted, const std::string& output) {
  const std::string last = line_after(output, "last completed transaction was at log time ");
  return fmt::format(
      "The standby is now a primary on timeline {}, with the WAL that it had received{}. This "
      "cannot be undone.",
      promoted.control().checkpoint().timeline,
      last.empty() ? "" : fmt::format(", up to a transaction of {}", last));
}

const char* next_step_after(const std::string& reason) {
  const auto says = [&](std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(
        phrases, [&](const char* phrase) { return reason.find(phrase) != std::string::npos; });
  };
  // A lack of segments or semaphores is reported as a lack of space, so this comes first.
  if (says({"shared memory", "semaphore", "out of memory", "Cannot allocate memory"}))
    return "Give it more memory, or raise the limit that it names, and run again.";
  if (says({"No space left on device", "quota exceeded", "wrote only"})) {
    return "Free some space there, without deleting files in pg_wal, and run again: recovery "
           "starts anew and loses nothing.";
  }
  if (says({"from archive"})) return "Make restore_command work on this machine, and run again.";
  if (says({"Permission denied", "Operation not permitted", "Read-only file system"}))
    return "Let the data directory's owner write there, and run again.";
  if (says({"Input/output error"}))
    return "Check the storage and the kernel's log before running again.";
  if (says({"checkpoint record", "WAL ends before", "recovery ended before"})) {
    return "It lacks WAL. Check that pg_wal is mounted and complete. If only the archive has the "
           "rest, start the server as usual, let it recover, and stop it.";
  }
  return "Remove the cause, and run again.";
}

}  // namespace

// A promotion replays all of pg_wal and nothing else.
void require_no_other_goal(const DataDirectory& directory,
                           const datadir::Configuration& configuration) {
  const datadir::Configuration settings = datadir::recovery_settings_of(directory, configuration);
  const bool restores = datadir::is_restore(directory) && is_set(settings, "restore_command");
  for (const char* name : {"recovery_target", "recovery_target_lsn", "recovery_target_name",
                           "recovery_target_time", "recovery_target_xid"}) {
    if (!is_set(settings, name)) continue;
    throw Error(fmt::format("{} is set, and only the server can end a recovery there", name),
                directory.root(),
                fmt::format("Start the server with recovery_target_action = promote, wait until "
                            "pg_is_in_recovery() is false, stop it, and run again.{}",
                            restores ? "" : " Or remove the setting."));
  }
  if (!restores) return;
  throw Error(
      "this is a restore from an archive, and only the server can fetch the rest of its WAL",
      directory.path(datadir::recovery_file(directory.version())),
      fmt::format(
          "Start the server, wait until pg_is_in_recovery() is false, stop it, and run again. "
          "To do without the archive's transactions, {}.",
          directory.version().has_signal_files() ? "rename this file to standby.signal"
                                                 : "set standby_mode = on in this file"));
}

void let_server_recover(RunContext& context, const DataDirectory& directory,
                        const datadir::Configuration& configuration, bool is_standby) {
  if (::geteuid() == 0) {
    throw Error("the data directory belongs to root, and postgres does not run as root",
                directory.root(), "Give it to the server's account with chown -R.");
  }
  if (is_standby) require_no_other_goal(directory, configuration);
  const std::optional<std::string> timeline_note =
      is_standby ? vet_next_timeline(directory, configuration) : std::nullopt;
  require_replay_in_own_files(context, directory, configuration, is_standby);
  require_last_checkpoint(directory);
  const RecoveryCommand command(context.options, directory, configuration, is_standby);
  // A restore's recovery.signal asks for the right thing already.
  const bool asks =
      is_standby && !(directory.version().has_signal_files() && datadir::is_restore(directory));
  const datadir::StartBarrier barrier(directory.root());
  datadir::require_no_server(directory.root());
  datadir::require_no_sign_of_server(directory.root());
  log::info(fmt::format("{} with {}; this cannot be undone",
                        is_standby ? "promoting" : "recovering", command.program()));

  context.ledger.has_written = true;
  commit::LocalDisk disk(datadir::file_mode(directory.root()), context.options.sync);
  // The server judges a lock file by its numbers alone, so it might not see that this one is stale.
  disk.remove(directory.path(datadir::LockFile::kName));
  if (asks) request_promotion(disk, directory, command.file_settings());
  // The postgres that recovers does not look at its lock file again once it has written it.
  const auto has_rival = [&] { return barrier.has_server_come(); };
  const ProgramResult result = command.run(context.tool_lock, has_rival);
  log::debug(result.output);

  const bool still_signalled =
      path_exists(directory.path(datadir::recovery_file(directory.version())));
  if (asks) withdraw_promotion_request(disk, DataDirectory(directory.root()));
  if (has_rival()) {
    throw Error(
        "a server has started on this data directory during the recovery, perhaps in another "
        "container, so the recovery was left to it",
        directory.path(datadir::LockFile::kName),
        "Read that server's log. Keep whatever starts the server from doing so during a run.");
  }

  // The exit code would also cover the session after recovery, which does not matter.
  const DataDirectory recovered(directory.root());
  if (recovered.control().state() != ClusterState::shut_down || still_signalled ||
      path_exists(directory.path("backup_label"))) {
    const std::string reason = reason_in(result);
    throw Error(fmt::format("the server could not finish recovery: {}", reason), directory.root(),
                fmt::format("{} -v shows what it printed, and --check works without recovery.",
                            next_step_after(reason)));
  }
  context.note(is_standby ? promotion_note(recovered, result.output)
                          : "The server finished its recovery first, which empties "
                            "unlogged tables. This cannot be undone.");
  if (timeline_note) context.note(*timeline_note);
}

void finish_promotion_request(RunContext& context, const DataDirectory& directory) {
  if (context.options.dry_run || directory.version().has_signal_files() || is_standby(directory) ||
      !path_exists(directory.path(datadir::kSavedRecoveryConf)))
    return;
  commit::LocalDisk disk(datadir::file_mode(directory.root()), context.options.sync);
  withdraw_promotion_request(disk, directory);
}

}  // namespace pgpvac
