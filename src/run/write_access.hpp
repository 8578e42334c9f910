// The right and the means to change a data directory.
#pragma once

#include "commit/local_disk.hpp"
#include "commit/session.hpp"
#include "commit/undo.hpp"
#include "commit/whole_files.hpp"
#include "datadir/server_lock.hpp"
#include "run/context.hpp"

namespace pgpvac {

// Take it when nothing is left to refuse. In a dry run it holds no lock and writes nothing.
class WriteAccess {
 public:
  enum class Undoable { if_asked, no };

  // An Error if a server has run since `directory` was read.
  WriteAccess(RunContext& context, const datadir::DataDirectory& directory,
              Undoable undoable = Undoable::if_asked);

  // Not covered by an undo file.
  commit::Disk& disk() { return wrapped_ ? *wrapped_ : local_; }
  // `policy`, for the run under this lock.
  commit::Policy guarded(commit::Policy policy) const;

  // It gets the memory and the processes that it needs, calls `begin`, and only then writes.
  using Change = std::function<void(commit::Session&, const std::function<void()>& begin)>;
  // Makes a session, with the undo file if there is one, calls `change`, and shuts down cleanly.
  // An Error from in between says what state the directory is left in. Returns the bytes of WAL.
  // `directory` is as the last session has left it. One undo file covers all sessions.
  std::uint64_t in_session(const datadir::DataDirectory& directory, const commit::Policy& unguarded,
                           const Change& change);

  // For changes that come before any session, because the cluster cannot take one yet. `change` is
  // given the stamp for pg_control, which has that system identifier by the time it returns.
  using Mending = std::function<void(commit::Disk&, RunStamp)>;
  void before_sessions(std::uint64_t system_identifier, const Mending& change);

  // Replaces files once the last session has shut down, with the undo file if there is one. An
  // Error leaves each file old or new, and the cluster shut down.
  void after_sessions(std::span<const commit::WholeFile> files);
  // Whether a session has ended with an Error after it had begun to write.
  bool has_failed() const { return has_failed_; }

 private:
  bool restore(commit::Session& session, bool has_begun, const std::exception& error);
  std::string aftermath(const commit::Policy& policy, const std::exception& error);

  RunContext& context_;
  const datadir::DataDirectory& directory_;
  const bool keeps_undo_file_;
  std::uint64_t run_id_ = 0;
  bool has_finished_a_session_ = false;
  bool has_failed_ = false;
  std::optional<datadir::ServerLock> lock_;
  commit::LocalDisk local_;
  std::unique_ptr<commit::Disk> wrapped_;
  std::optional<commit::UndoFile> undo_;
};

}  // namespace pgpvac
