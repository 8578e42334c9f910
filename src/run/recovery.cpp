#include "run/recovery.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "commit/local_disk.hpp"
#include "datadir/occupancy.hpp"
#include "datadir/server_lock.hpp"
#include "run/recovery_command.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

constexpr const char* kStandbySignal = "standby.signal";
// With this file alone, a server replays what there is, and then starts a new timeline.
constexpr const char* kRecoverySignal = "recovery.signal";
// The server ignores the file's content, by which a rerun knows its own.
constexpr std::string_view kOwnSignal =
    "pgpvac-offline --promote is running here, or was interrupted. Run it again.\n";

// Someone has set this directory up to replay an archive to its end.
bool is_restore(const DataDirectory& directory) {
  const auto signal = read_file(directory.path(kRecoverySignal), std::size_t{1} << 20);
  return signal && as_text(*signal) != kOwnSignal && !path_exists(directory.path(kStandbySignal));
}

void require_recoverable(const RunContext& context, const DataDirectory& directory) {
  if (::geteuid() == 0) {
    throw Error("the data directory belongs to root, and postgres does not run as root",
                directory.root(), "Give it to the server's account with chown -R.");
  }
  const std::string map = directory.path("tablespace_map");
  if (file_size(map) > 0U && path_exists(directory.path("backup_label")) &&
      !context.options.follow_links) {
    throw Error(
        "recovery would link this backup to the tablespaces that tablespace_map names, which may "
        "be the original's",
        map, "Make the file name this backup's own folders, and add --follow-links.");
  }
}

// A promotion replays all of pg_wal and nothing else. A restore is meant to end elsewhere.
void require_no_other_goal(const DataDirectory& directory,
                           const datadir::Configuration& configuration) {
  const auto is_set = [&](const char* name) {
    return !configuration.text(name).value_or("").empty();
  };
  for (const char* name : {"recovery_target", "recovery_target_lsn", "recovery_target_name",
                           "recovery_target_time", "recovery_target_xid"}) {
    if (!is_set(name)) continue;
    throw Error(fmt::format("{} is set, and --promote would not stop there", name),
                directory.root(),
                "Start the server, let it reach the target and end its recovery, and stop it. Or "
                "remove the setting.");
  }
  if (is_restore(directory) && is_set("restore_command")) {
    throw Error("this is a restore from an archive, whose transactions --promote would leave out",
                directory.path(kRecoverySignal),
                "Start the server, let it finish its recovery, and stop it. To do without the "
                "archive, rename this file to standby.signal.");
  }
}

// One of the two files is there at every instant. Without either, a start would go on along the
// primary's timeline.
void replace_signal(commit::Disk& disk, const DataDirectory& directory, const char* from,
                    const char* to, std::string_view content) {
  const std::string path = directory.path(to);
  disk.write_at(path, 0, text_bytes(content));
  disk.resize(path, content.size());
  disk.sync(std::array{path, directory.root()});
  disk.remove(directory.path(from));
}

std::string promotion_note(const DataDirectory& promoted, const std::string& output) {
  const std::string last = line_after(output, "last completed transaction was at log time ");
  return fmt::format(
      "The standby is now a primary on timeline {}, with the WAL that it had received{}. This "
      "cannot be undone.",
      promoted.control().checkpoint().timeline,
      last.empty() ? "" : fmt::format(", up to a transaction of {}", last));
}

}  // namespace

void let_server_recover(RunContext& context, const DataDirectory& directory,
                        const datadir::Configuration& configuration, bool is_standby) {
  require_recoverable(context, directory);
  if (is_standby) require_no_other_goal(directory, configuration);
  const RecoveryCommand command(context.options, directory, configuration);
  const bool changes_signal = is_standby && !is_restore(directory);
  datadir::require_no_server(directory.root());
  log::info(fmt::format("{} with {}; this cannot be undone",
                        is_standby ? "promoting" : "recovering", command.program()));

  context.has_written = true;
  commit::LocalDisk disk(datadir::file_mode(directory.root()), context.options.sync);
  disk.remove(directory.path("postmaster.pid"));  // a copy's names the original's server
  if (changes_signal) replace_signal(disk, directory, kStandbySignal, kRecoverySignal, kOwnSignal);
  const std::string output = command.run();
  log::debug(output);

  // The exit code would also cover the session after recovery, which does not matter.
  const DataDirectory recovered(directory.root());
  const bool still_signalled = path_exists(directory.path(kRecoverySignal));
  if (recovered.control().state() != ClusterState::shut_down || still_signalled ||
      path_exists(directory.path("backup_label"))) {
    if (changes_signal && still_signalled)
      replace_signal(disk, directory, kRecoverySignal, kStandbySignal, "");
    throw Error(fmt::format("the server could not finish recovery: {}", reason_in(output)),
                directory.root(),
                "-v shows what it printed. If it lacks WAL that only the archive has, start the "
                "server as usual, let it recover, and stop it. --check works without recovery.");
  }
  context.report.notes.push_back(is_standby
                                     ? promotion_note(recovered, output)
                                     : "The server finished its recovery first, which empties "
                                       "unlogged tables. This cannot be undone.");
}

}  // namespace pgpvac
