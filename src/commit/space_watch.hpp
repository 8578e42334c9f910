// Stops a run cleanly before a disk is full. It is for runs that start although they may not fit.
//
// A batch of pages takes its space some time after it is logged, so the batches that are pending in
// all writers count as written. While there is room, many may be pending. When space gets tight,
// each is written at once. When only the room for a clean stop is left, the run is short of space.
//
// Some filesystems, such as Btrfs, report space as free until the data has left the page cache. So
// the batches written since the last sync count too. If the answer depends on them, the filesystem
// is synced and measured again.
#pragma once

#include <atomic>

#include "commit/wal.hpp"
#include "workers/shared.hpp"

namespace pgpvac::commit {

// Make it before forking. It measures nothing unless the policy has watched disks.
class SpaceWatch {
 public:
  SpaceWatch(const Wal& wal, const Policy& policy) : wal_(wal), policy_(policy) {}

  // Counts a batch that a writer has just submitted, and measures the disks.
  void add_pending_batch();
  void remove_pending_batches(std::size_t count);
  // For a step that saves much in the undo file at once. If the answer is no, the step must be left
  // out, and the run is short of space.
  bool undo_file_can_take(std::uint64_t bytes);

  bool is_tight() const { return state_->tight; }
  // This includes the filesystem of pg_wal, which Wal measures whenever it starts a segment.
  bool is_short() const { return wal_.short_of_space() || state_->short_of_space; }

  // The free space without which a run at `wal_end` could not stop cleanly.
  static std::uint64_t reserve(const WatchedDisk& disk, const WalFolder& folder, Lsn wal_end);

 private:
  struct State {
    std::atomic<std::size_t> pending_batches;
    std::atomic<std::size_t> written_batches;
    std::atomic<std::size_t> synced_batches;  // the written ones that free space surely reflects
    std::atomic<bool> tight;
    std::atomic<bool> short_of_space;
  };

  bool has_room(const WatchedDisk& disk, std::uint64_t bytes);

  const Wal& wal_;
  const Policy& policy_;
  workers::Shared<State> state_;
};

}  // namespace pgpvac::commit
