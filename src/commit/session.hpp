// One run's changes to a data directory, from "in production" to "shut down". The session owns the
// parts that all processes share. docs/write-path.md explains how they work together.
//
// With WAL, each of these is durable before the next: pg_control says that a run is under way; a
// batch's records; its pages; a shutdown checkpoint; pg_control names that checkpoint. Every record
// holds whole pages, so the server's own recovery mends a run that ends anywhere in between.
#pragma once

#include <optional>

#include "commit/checkpointer.hpp"

namespace pgpvac::commit {

// What a Batcher works with.
struct WritePath {
  const datadir::DataDirectory& directory;
  const Policy& policy;
  Durability& durability;
  Checkpointer& checkpointer;
  SpaceWatch& space;
  Disk& own_disk;       // as for Session
  bool syncs_are_free;  // they are turned off, or the WAL lies in memory
};

// Make it before forking. Pages are written through a Batcher.
class Session {
 public:
  // `disk` takes the changes to the cluster's files. It is UndoFile::disk() if an undo file is
  // kept, which Disk::saves_before_images() then says. `own_disk` takes
  // this tool's marker and journal, which an undo must not bring back. Nothing is written before
  // begin(). An Error unless the WAL ends with the checkpoint that pg_control names.
  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk);
  // Takes over from an interrupted run whose WAL has been replayed, durably, up to `tail`.
  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, WalTail tail);

  // Marks the directory as in use. Workers may be forked before this, but must wait for it.
  void begin();
  // Whether anything has been written since begin(), or even tried.
  bool has_changes() const { return checkpointer_.has_changes(); }
  // For a write through own_disk() that cancel() would not take back.
  void note_change() { checkpointer_.note_change(); }
  // In place of finish(), if there are no changes: takes back begin(), even one that failed.
  void cancel() { status_.restore(); }
  // Makes all that is written durable. This process must have flushed its batchers.
  void checkpoint();
  // The same for the relation files alone, without a checkpoint record. No worker may be running.
  void sync_files();
  // Takes a checkpoint, from which on pg_control has that fence. No worker may be running.
  void set_fence(Fence fence);
  // Gives the kernel a head start on the next checkpoint's syncs. It is for the leader, while that
  // has nothing else to do, as it may take as long as a sync of the filesystem that holds `path`.
  void write_back(const std::string& path);
  // A chore for the leader of a pool. It syncs the WAL behind the workers, who can then compute
  // meanwhile. It is empty where they must sync for themselves.
  std::function<bool()> wal_syncer();
  // Shuts the cluster down cleanly. The workers must have ended.
  void finish();

  // What the next checkpoint will say. Change it only inside Batcher::without_checkpoint().
  Checkpoint& next_checkpoint() { return checkpointer_.next_checkpoint(); }

  const datadir::DataDirectory& directory() const { return directory_; }
  const Policy& policy() const { return policy_; }
  WritePath write_path();

  // For changes other than the pages of relations. In a dry run it discards them.
  Disk& disk();
  // For this tool's own files, which an undo must not bring back.
  Disk& own_disk() { return own_disk_; }
  StorageManager storage_manager() { return {directory_, disk()}; }
  // Runs a step that uses those two and logs records about it. A dry run leaves the whole step out,
  // so that it neither counts those records nor uses up XIDs for them.
  void change_files(const std::function<void()>& step) { durability_->change_files(step); }

  Lsn wal_end() const { return wal_.end(); }
  // In a dry run, what would be written.
  std::uint64_t wal_bytes() const { return durability_->wal_bytes(); }
  std::uint64_t compressible_wal_bytes() const { return durability_->compressible_wal_bytes(); }
  // Whether some disk has room for little more than a clean stop. Writers then ask the run to stop.
  bool short_of_space() const { return space_.is_short(); }
  // Ask before truncating or removing that many bytes, which an undo file would have to save. If
  // the answer is no, leave the step out; the run then counts as short of space.
  bool undo_file_can_take(std::uint64_t bytes);
  // Whether a crash could still take back written pages that no WAL holds. checkpoint() ends that.
  bool has_unsynced_unlogged_pages() const;

 private:
  Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk,
          std::optional<WalTail> replayed);

  bool syncs_are_free() const;

  const datadir::DataDirectory& directory_;
  Policy policy_;
  Disk& own_disk_;
  WalFolder folder_;
  Wal wal_;
  SpaceWatch space_;
  std::unique_ptr<Durability> durability_;
  StatusFiles status_;
  Checkpointer checkpointer_;
  std::size_t dirty_at_write_back_ = 0;
};

}  // namespace pgpvac::commit
