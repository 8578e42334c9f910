// Checkpoints, which bound the WAL, the journal and the list of dirty files that a run builds up.
//
// No process is set aside for them: the first writer to see that one is due takes it. Each is a
// shutdown checkpoint, whose redo point is its own record, so every page logged before it must be
// durable in its file. The checkpoint therefore closes a gate to new writes, and waits for those
// in flight.
#pragma once

#include <atomic>

#include "commit/durability.hpp"
#include "commit/space_watch.hpp"
#include "commit/status_files.hpp"
#include "commit/storage_manager.hpp"
#include "commit/wal.hpp"

namespace pgpvac::commit {

// Make it before forking.
class Checkpointer {
 public:
  Checkpointer(const datadir::DataDirectory& directory, const Policy& policy, Wal& wal,
               Durability& durability, SpaceWatch& space, StatusFiles& status);

  // A writer is in flight from before it submits a batch until all its batches are in their files.
  // begin_write() waits while a checkpoint runs.
  void begin_write();
  void end_write();

  // Has the next checkpoint sync that file. Only for a writer in flight, before it writes there.
  void note_dirty(const DataFile& file);
  // A file counts as often as it was noted.
  std::size_t dirty_file_count() const { return state_->dirty_count; }
  // Changes whenever the dirty files are synced, after which they must be noted again.
  std::uint64_t sync_cycle() const { return state_->sync_cycle; }

  // Whether the run has written, or tried to write, anything but its status files.
  bool has_changes() const { return state_->has_changes; }
  void note_change() { state_->has_changes = true; }

  // What the next checkpoint record will say.
  Checkpoint& next_checkpoint() { return state_->checkpoint; }

  bool is_due() const;
  // No checkpoint is due in this process while `step` runs. An explicit checkpoint() still works.
  void postpone_during(const std::function<void()>& step);

  // A process must not call these while it is in flight itself, or it would wait forever.
  void checkpoint_if_due();
  void checkpoint();
  // Nobody may be in flight.
  void sync_dirty_files();
  // The run's last checkpoint, after which the cluster is shut down. The workers must have ended.
  void shut_down();

 private:
  struct State {
    Checkpoint checkpoint;
    // A checkpoint is due when the WAL ends Policy::checkpoint_bytes after this.
    std::atomic<Lsn> budget_start;
    std::atomic<bool> has_changes;
    workers::Mutex gate;  // held for the whole of a checkpoint
    std::atomic<unsigned> writers_in_flight;
    workers::Event write_ended;
    std::atomic<std::size_t> dirty_count;
    std::atomic<std::uint64_t> sync_cycle;
  };

  bool over_budget() const;
  void checkpoint_behind_gate();
  void log_checkpoint();
  void recycle_wal();

  const datadir::DataDirectory& directory_;
  const Policy& policy_;
  Wal& wal_;
  Durability& durability_;
  SpaceWatch& space_;
  StatusFiles& status_;
  bool postponed_ = false;
  workers::Shared<State> state_;
  workers::SharedArray<DataFile> dirty_files_;
};

}  // namespace pgpvac::commit
