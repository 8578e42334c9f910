// One run's changes to a data directory, from "in production" to "shut down".
//
// In order, each durable before the next: the control file says that a run is under way; records;
// their pages; a shutdown checkpoint; the control file that names it. Every record holds whole
// pages, so the server's own recovery mends a run that ends anywhere in between.
#pragma once

#include <optional>

#include "commit/journaling_disk.hpp"
#include "commit/space_watch.hpp"
#include "commit/wal.hpp"
#include "format/wal_record.hpp"

namespace pgpvac::commit {

// One segment file of a fork.
struct DataFile {
  RelFileLocator relation;
  Fork fork = Fork::main;
  std::uint32_t segment = 0;

  friend auto operator<=>(const DataFile&, const DataFile&) = default;
};

// Make it before forking. Pages are written through a Batcher.
class Session {
 public:
  // `disk` takes the cluster's files, and `own_disk` this tool's, which an undo does not restore.
  // Nothing is written before begin(). An Error unless the WAL ends with the last checkpoint.
  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk);
  // Takes over from an interrupted run whose WAL has been replayed, durably, up to `tail`.
  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, WalTail tail);

  // Marks the directory as in use. Workers may be forked before this, but must wait for it.
  void begin();
  // Whether anything has been written since begin(), or even tried.
  bool has_changes() const { return state_->has_changes; }
  // Instead of finish(), if there are no changes: puts back what begin(), or a part of it, wrote.
  void cancel();
  // Makes all that is written durable. No writer of this process may have pages pending.
  void checkpoint();
  // For the leader, while it has nothing else to do. It may take as long as a sync of the
  // filesystem that `path` lies on.
  void write_back(const std::string& path);
  // After the workers have ended.
  void finish();

  // What the next checkpoint will say. Change it only inside Batcher::without_checkpoint().
  Checkpoint& next_checkpoint() { return state_->checkpoint; }

  const datadir::DataDirectory& directory() const { return directory_; }
  const Policy& policy() const { return policy_; }
  // For changes that are no pages of relations.
  Disk& disk() {
    state_->has_changes = true;
    return disk_;
  }
  // In a dry run, what would be written.
  std::uint64_t wal_bytes() const { return wal_.end() - first_lsn_ + state_->dry_wal_bytes; }
  // Whether some disk has room for little more than a clean stop. Writers then ask the run to stop.
  bool short_of_space() const { return wal_.short_of_space() || space_.is_short(); }
  // Ask before cutting off or removing much. If not, leave that out; the run is short of space.
  bool undo_file_can_take(std::uint64_t bytes) {
    return space_.undo_file_can_take(bytes, wal_.end());
  }
  // Pages that no WAL would bring back after a crash.
  bool has_unsynced_unlogged_pages() const;

 private:
  friend class Batcher;

  struct State {
    Checkpoint checkpoint;
    std::atomic<Lsn> budget_start;  // the next checkpoint is due a budget of WAL after this
    std::atomic<bool> has_changes;
    workers::Mutex gate;  // a checkpoint holds it
    std::atomic<unsigned> writers_in_flight;
    workers::Event landed;
    std::atomic<std::size_t> dirty_count;
    std::atomic<std::uint64_t> epoch;  // counts the times that the dirty files were synced
    std::atomic<std::uint64_t> dry_wal_bytes;
  };

  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk,
          std::optional<WalTail> replayed);

  // A writer is in flight from before it logs a page until that page is in its file.
  void take_off();
  void land();
  bool over_budget() const;
  bool checkpoint_due() const;
  void checkpoint_if_due();
  bool journals(bool logged) const { return &disk_ != &own_disk_ || (!logged && journal_); }
  void note_dirty(const DataFile& file);
  std::string path_of(const DataFile& file) const;

  void checkpoint_behind_gate();
  void recycle_wal();
  void sync_dirty_files();
  void stop_followers();
  void log_alone(const WalRecordSpec& form);
  void log_checkpoint();
  void write_control(bool running);

  const datadir::DataDirectory& directory_;
  Policy policy_;
  Disk& disk_;
  Disk& own_disk_;
  WalFolder folder_;
  Wal wal_;
  SpaceWatch space_;
  Lsn first_lsn_;
  // How far begin() got. Each is set before its write, which may fail halfway.
  bool marker_written_ = false;
  bool control_marked_ = false;
  bool delayed_ = false;
  std::size_t dirty_at_write_back_ = 0;
  std::optional<JournalingDisk> journal_;  // guards unlogged relations
  workers::Shared<State> state_;
  workers::SharedArray<DataFile> dirty_files_;
};

}  // namespace pgpvac::commit
