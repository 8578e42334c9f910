#include "run/write_access.hpp"

#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/log.hpp"
#include "commit/replay.hpp"
#include "commit/undo.hpp"
#include "workers/pool.hpp"

namespace pgpvac {

WriteAccess::WriteAccess(RunContext& context, const datadir::DataDirectory& directory)
    : context_(context),
      directory_(directory),
      local_(datadir::file_mode(directory.root()), context.options.sync) {
  if (context.options.dry_run) return;
  ::umask(0027);  // new files get the server's mode, whatever the caller's mask
  lock_.emplace(directory.root(), context.options.sync);
  if (!std::ranges::equal(datadir::DataDirectory(directory.root()).control().bytes(),
                          directory.control().bytes())) {
    throw Error("a server ran on the data directory while it was being read", directory.root(),
                "Keep whatever starts the server from doing so, and run again.");
  }
  local_.watch(directory.root());
  if (context.wrap_disk) wrapped_ = context.wrap_disk(local_);
}

commit::Policy WriteAccess::guarded(commit::Policy policy) const {
  if (::getrandom(&policy.run_id, sizeof policy.run_id, 0) != sizeof policy.run_id) {
    throw system_error("draw a random number", "", errno);
  }
  if (lock_) policy.guard = [this] { lock_->verify(); };
  return policy;
}

void WriteAccess::in_session(const commit::Policy& unguarded,
                             const std::function<void(commit::Session&)>& change) {
  const commit::Policy policy = guarded(unguarded);
  std::unique_ptr<commit::JournalingDisk> undo;
  if (!context_.options.undo_file.empty() && !policy.dry_run) {
    undo = commit::start_undo_file(
        directory_, commit::vet_new_undo_file(directory_, context_.options.undo_file),
        policy.run_id, disk());
  }
  commit::Session session(directory_, policy, undo ? *undo : disk(), disk());
  context_.report.seconds_opening = context_.seconds();
  context_.has_written |= !policy.dry_run;
  try {
    session.begin();
    change(session);
    const double changed = context_.seconds();
    session.finish();
    if (undo) undo->seal();
    context_.report.seconds_finishing += context_.seconds() - changed;
    context_.report.wal_bytes = session.wal_bytes();
  } catch (const std::exception& error) {
    if (policy.dry_run) throw;
    const Failure failure = describe(error);
    throw Error(failure.cause, failure.place, failure.next_step + " " + aftermath(policy, error));
  }
}

// After a failed write or sync nothing more is tried. A dead worker leaves the storage trusted.
std::string WriteAccess::aftermath(const commit::Policy& policy, const std::exception& error) {
  const bool can_undo = !context_.options.undo_file.empty();
  try {
    const datadir::DataDirectory now(directory_.root());
    if (now.control().state() == ClusterState::shut_down)
      return "Nothing is lost, and the server can start.";
    if (policy.wal && !can_undo && dynamic_cast<const workers::WorkerDied*>(&error) != nullptr) {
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
