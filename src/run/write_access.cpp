#include "run/write_access.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include "base/units.hpp"
#include "run/opening.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/log.hpp"
#include "commit/replay.hpp"
#include "run/admission.hpp"
#include "run/limits.hpp"
#include "workers/pool.hpp"

namespace pgpvac {

WriteAccess::WriteAccess(RunContext& context, const datadir::DataDirectory& directory,
                         Undoable undoable)
    : context_(context),
      directory_(directory),
      keeps_undo_file_(undoable == Undoable::if_asked && !context.options.undo_file.empty() &&
                       !context.options.dry_run),
      local_(datadir::file_mode(directory.root()), context.options.sync) {
  if (context.options.dry_run) return;
  if (::getrandom(&run_id_, sizeof run_id_, 0) != sizeof run_id_)
    throw system_error("draw a random number", "", errno);
  ::umask(0027);  // new files get the server's mode, whatever the caller's mask
  std::optional<std::uint16_t> port;
  if (!directory.version().keys_shared_memory_by_inode()) {
    constexpr std::int64_t kDefaultPort = 5432;  // DEF_PGPORT, pg_config.h
    port = static_cast<std::uint16_t>(
        parse_integer(readable_configuration(context).text("port").value_or(""))
            .value_or(kDefaultPort));
  }
  lock_.emplace(directory.root(), context.options.sync, port);
  if (!std::ranges::equal(
          datadir::DataDirectory::open_what_remains(directory.root()).control().bytes(),
          directory.control().bytes())) {
    throw Error("a server ran on the data directory while it was being read", directory.root(),
                "Keep whatever starts the server from doing so, and run again.");
  }
  local_.watch(directory.root());
  local_.keep_open_at_most(files_to_keep_open(context.jobs()));
  local_.remove_with(context.jobs());
  if (context.wrap_disk) wrapped_ = context.wrap_disk(local_);
}

commit::Policy WriteAccess::guarded(commit::Policy policy) const {
  policy.run_id = run_id_;
  if (lock_) policy.guard = [this] { lock_->verify(); };
  return policy;
}

std::uint64_t WriteAccess::in_session(const datadir::DataDirectory& directory,
                                      const commit::Policy& unguarded, const Change& change) {
  const commit::Policy policy = guarded(unguarded);
  Ledger& ledger = context_.ledger;
  if (keeps_undo_file_ && !undo_)
    undo_.emplace(directory_, context_.options.undo_file, policy.run_id, disk());
  commit::Session session(directory, policy, undo_ ? undo_->disk() : disk(), disk());
  bool has_started = false;
  bool has_begun = false;
  const auto begin = [&] {
    if (ledger.seconds_opening == 0) ledger.seconds_opening = context_.seconds();
    if (policy.dry_run) return;
    has_started = context_.ledger.has_written = true;
    if (undo_ && !has_finished_a_session_) undo_->begin();
    session.begin();
    has_begun = true;
  };
  try {
    change(session, begin);
    if (!has_begun && !policy.dry_run) return 0;
    const double changed = context_.seconds();
    session.finish();
    if (undo_) undo_->disk().seal();
    has_finished_a_session_ = true;
    ledger.seconds_shutting_down += context_.seconds() - changed;
    ledger.wal_bytes += session.wal_bytes();
    ledger.forecast.compressible_wal_bytes += session.compressible_wal_bytes();
  } catch (const std::exception& error) {
    if (!has_started) throw;
    has_failed_ = true;
    const Failure failure = describe(error);
    const bool is_restored = restore(session, has_begun, error);
    throw Error(failure.cause, failure.place,
                failure.next_step + " " +
                    (is_restored ? "The data directory is as it was." : aftermath(policy, error)));
  }
  if (ledger.stopped() && session.short_of_space()) {
    context_.note(
        "The run stopped because a disk is nearly full. Free some space, or let the server archive "
        "and remove WAL, and run again.");
  }
  return session.wal_bytes();
}

void WriteAccess::before_sessions(std::uint64_t system_identifier, const Mending& change) {
  undo_.emplace(directory_, context_.options.undo_file, run_id_, disk(), system_identifier);
  lock_->verify();
  context_.ledger.has_written = true;
  try {
    undo_->begin();
    change(undo_->disk(), {run_id_, RunPhase::finished});
    undo_->disk().seal();
  } catch (const std::exception& error) {
    const Failure failure = describe(error);
    throw Error(failure.cause, failure.place,
                failure.next_step + " No row was touched. Run again with a new undo file.");
  }
  has_finished_a_session_ = true;
}

// Without a session there is no run stamp, beside which alone an undo file is accepted.
void WriteAccess::after_sessions(std::span<const commit::WholeFile> files) {
  if (!has_finished_a_session_) return;
  lock_->verify();
  if (undo_) {
    std::vector<std::string> paths;
    for (const commit::WholeFile& file : files)
      paths.insert(paths.end(), {file.draft_path, file.path});
    undo_->preserve(paths);
  }
  commit::replace_whole_files(disk(), files);
}

// Tries to leave the directory as the session found it, and returns whether it did. That takes
// storage that is still trusted, and either no changes or an undo file that holds them.
bool WriteAccess::restore(commit::Session& session, bool has_begun, const std::exception& error) {
  const bool hit_limit = is_resource_error(error_number_of(error));
  try {
    if (!session.has_changes() && (has_begun || hit_limit)) {
      session.cancel();
      if (has_finished_a_session_ || session.policy().fence != commit::Fence::none) return false;
    } else if (undo_ && hit_limit) {
      session.policy().guard();
      commit::Undo(datadir::DataDirectory(directory_.root()), context_.options.undo_file)
          .apply(disk());
    } else {
      return false;
    }
    if (undo_) undo_->remove();
  } catch (const std::exception& further) {
    log::warn(further.what());
    return false;
  }
  context_.ledger.taken_back = true;
  return true;
}

// After a failed write or sync nothing more is tried. A dead worker, or a limit that was hit,
// leaves the storage trusted.
std::string WriteAccess::aftermath(const commit::Policy& policy, const std::exception& error) {
  const bool can_undo = keeps_undo_file_;
  try {
    const datadir::DataDirectory now(directory_.root());
    if (now.control().state() == ClusterState::shut_down)
      return "Nothing is lost, and the server can start.";
    if (const auto stamp = now.control().stamp(); stamp && stamp->phase == RunPhase::undoing)
      return "Taking the run back failed too, so the server is fenced out until --undo finishes "
             "that.";
    if (is_in_low_space(now)) {
      return "Nothing is lost, but the server is fenced out until the next run has finished the "
             "table at hand.";
    }
    const bool is_trusted = dynamic_cast<const workers::WorkerDied*>(&error) != nullptr ||
                            is_resource_error(error_number_of(error));
    if (policy.wal && !can_undo && is_trusted) {
      policy.guard();
      commit::finish_interrupted_run(now, policy, disk());
      return "The run has lost nothing, and the data directory is shut down cleanly.";
    }
  } catch (const std::exception& further) {
    log::warn(further.what());
  }
  if (!policy.wal) {
    return can_undo ? "The server is fenced out until --undo takes this run back."
                    : "Without WAL, pages may be half written, so the server is fenced out: make "
                      "this copy again.";
  }
  return std::string(
             "Nothing is lost: the next run finishes this one, and so does the server's recovery, "
             "which empties unlogged tables.") +
         (can_undo ? " Or take it back with --undo." : "");
}

}  // namespace pgpvac
