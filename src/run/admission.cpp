#include "run/admission.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "commit/replay.hpp"
#include "datadir/standby.hpp"
#include "run/own_files.hpp"
#include "run/protection.hpp"
#include "run/recovery.hpp"
#include "run/wal_compression.hpp"
#include "run/write_access.hpp"

namespace pgpvac {
namespace {

using datadir::DataDirectory;

bool may_recover(const Options& options, const DataDirectory& directory) {
  if (options.dry_run) return false;
  if (is_standby(directory)) return options.promote;
  return (options.recover || options.promote || options.mode == Mode::recover) &&
         (directory.control().state() != ClusterState::shut_down ||
          path_exists(directory.path("backup_label")));
}

void require_clean_primary(const DataDirectory& directory,
                           const datadir::Configuration& configuration) {
  if (is_standby(directory)) {
    require_no_other_goal(directory, configuration);  // or --promote would be bad advice
    throw Error(
        "this is a standby: its files may lack replayed changes, and once vacuumed it could not "
        "replay further",
        directory.root(),
        "Either vacuum the stopped primary and let this standby replay the result, or use "
        "--promote, which finishes its recovery and makes it a primary on a new timeline.");
  }
  if (path_exists(directory.path("backup_label"))) {
    throw Error("this is a base backup that has not been recovered", directory.root(),
                "Use --recover or --recover-only, or start and stop the server once. Do not remove "
                "backup_label.");
  }
  if (directory.control().state() != ClusterState::shut_down) {
    throw Error(
        "the server was not shut down cleanly, so its files lack changes that are only in the WAL",
        directory.root(),
        "Make sure that it is not running elsewhere. Then use --recover or --recover-only, or "
        "start it and stop it "
        "with pg_ctl stop -m fast.");
  }
}

// No other cure would help, so a dry run ends here too.
void require_mode_in_major(const Options& options, const DataDirectory& directory) {
  if (!options.full || directory.version().can_be_rewritten()) return;
  throw Error(fmt::format("--full needs PostgreSQL 12 or later, and this cluster is of {}",
                          directory.version().name),
              directory.root(),
              "Leave --full out: a plain vacuum works here, and cuts off the tables' empty ends. "
              "To get the rest of the space back, use VACUUM FULL in the server.");
}

// For the fences that a run cannot take down just by finishing the interrupted one.
std::optional<Error> fence_refusal(const DataDirectory& directory, RunPhase phase, bool is_forced) {
  if (phase == RunPhase::undoing) {
    return Error("an --undo was interrupted here, so the server is fenced out", directory.root(),
                 "Run --undo again with the same file.");
  }
  if (phase == RunPhase::without_wal && !is_forced) {
    return Error(
        "a run with --no-wal was interrupted here; pages may be half written, so the server is "
        "fenced out",
        directory.root(),
        "Make this copy again, or use --undo if that run had an --undo-file. As a last resort, "
        "--force lifts the fence; run --check after it.");
  }
  return std::nullopt;
}

void finish_interrupted(RunContext& context, const DataDirectory& directory, RunPhase phase,
                        const datadir::Configuration& configuration) {
  if (const std::optional<Error> refusal =
          fence_refusal(directory, phase, context.options.force && !context.options.dry_run))
    throw Error(*refusal);
  if (phase == RunPhase::low_space &&
      (context.options.mode != Mode::vacuum || context.options.dry_run))
    throw low_space_refusal(directory);
  if (context.options.dry_run) {
    throw Error("an earlier run was interrupted here, and a dry run cannot finish it",
                directory.root(), "Run without --dry-run, or start and stop the server.");
  }
  commit::Policy policy{
      .wal = phase != RunPhase::without_wal,
      .sync = context.options.sync,
      .retention = read_retention(directory, configuration, mvcc::Transactions(directory))};
  WriteAccess access(context, directory);
  context.ledger.has_written = true;
  commit::finish_interrupted_run(directory, access.guarded(policy), access.disk());
  if (phase == RunPhase::low_space) return;
  context.note(policy.wal
                   ? "An earlier run had been interrupted; it was brought to a clean end first."
                   : "The fence of an interrupted --no-wal run was lifted. Run --check.");
}

}  // namespace

bool is_clean_primary(const DataDirectory& directory) {
  return !is_standby(directory) && !path_exists(directory.path("backup_label")) &&
         directory.control().state() == ClusterState::shut_down;
}

bool is_in_low_space(const DataDirectory& directory) {
  if (directory.control().state() != ClusterState::fenced) return false;
  const std::optional<RunStamp> stamp = directory.control().stamp();
  return stamp && stamp->phase == RunPhase::low_space;
}

Error low_space_refusal(const DataDirectory& directory) {
  return {
      "a run with --low-space was interrupted here, so a table lies partly in its old files and "
      "partly in its new ones",
      directory.root(), "Run that command again, without --dry-run. It finishes the table."};
}

DataDirectory admit(RunContext& context, const datadir::Configuration& configuration) {
  DataDirectory directory(context.root);
  context.ledger.version = &directory.version();
  require_mode_in_major(context.options, directory);
  require_right_to_write(context, directory, configuration);
  // This comes before any write, since the rest of an interrupted --low-space is logged that way
  // too.
  if (const auto warning = vet_wal_compression(context.options, directory, configuration))
    context.note(*warning);
  const std::optional<RunStamp> stamp = directory.control().stamp();
  if (stamp && stamp->phase != RunPhase::finished) {
    finish_interrupted(context, directory, stamp->phase, configuration);
    directory = DataDirectory(context.root);
  }
  if (is_in_low_space(directory)) return directory;
  if (may_recover(context.options, directory)) {
    let_server_recover(context, directory, configuration, is_standby(directory));
    directory = DataDirectory(context.root);
  }
  require_clean_primary(directory, configuration);
  finish_promotion_request(context, directory);
  commit::WalFolder(directory).tail_at_shutdown();
  return directory;
}

void foresee_admission(RunContext& context, const DataDirectory& directory,
                       const datadir::Configuration& configuration) {
  context.ledger.version = &directory.version();
  require_mode_in_major(context.options, directory);
  require_right_to_write(context, directory, configuration);
  if (const auto warning = vet_wal_compression(context.options, directory, configuration))
    context.note(*warning);
  if (const std::optional<RunStamp> stamp = directory.control().stamp()) {
    if (const auto refusal = fence_refusal(directory, stamp->phase, context.options.force))
      context.refuse(*refusal);
  }
  if (context.options.promote && is_standby(directory))
    require_no_other_goal(directory, configuration);
}

void require_right_to_write(RunContext& context, const DataDirectory& directory,
                            const datadir::Configuration& configuration) {
  require_own_files(context, directory, configuration);
  std::vector<const char*> names{".", ControlFile::kPath};
  // An undo writes only the files that its undo file names.
  if (context.options.mode != Mode::undo)
    names.insert(names.end(),
                 {directory.version().wal_folder(), directory.version().commit_log_folder()});
  for (const char* name : names) {
    const std::string path = directory.path(name);
    if (::access(path.c_str(), R_OK | W_OK) == 0) continue;
    // A repair makes what is missing, and an undo may have removed it again.
    if (errno != ENOENT ||
        (context.options.mode != Mode::repair && context.options.mode != Mode::undo))
      context.refuse(system_error("write", path, errno));
  }
}

}  // namespace pgpvac
