// Stopping cleanly before a disk is full, in a run that goes ahead although it may not fit.
//
// A batch of pages takes its space some time after it is logged, so the batches that are pending in
// all writers count as written. While there is room, many may be pending. When space gets tight,
// each is written at once. When only the room for a clean stop is left, the run is short of space.
//
// Some filesystems, such as Btrfs, report space as free until the data has left the page cache. So
// what was written since the last sync counts too, and where that decides, the filesystem is synced
// and measured again.
#pragma once

#include <atomic>

#include "commit/wal_folder.hpp"
#include "workers/shared.hpp"

namespace pgpvac::commit {

// Make it before forking. It does nothing unless the policy has watched disks.
class SpaceWatch {
 public:
  SpaceWatch(const WalFolder& folder, const Policy& policy) : folder_(folder), policy_(policy) {}

  // A writer has logged a batch, and the WAL now ends at `wal_end`. Measures the disks.
  void add_pending_batch(Lsn wal_end);
  void remove_pending_batches(std::size_t count);
  // For a step that saves much in the undo file at once. If the answer is no, the step must be left
  // out, and the run is short of space.
  bool undo_file_can_take(std::uint64_t bytes, Lsn wal_end);

  bool is_tight() const { return state_->tight; }
  bool is_short() const { return state_->short_of_space; }

  // The free space without which a run at `wal_end` could not stop cleanly.
  static std::uint64_t reserve(const WatchedDisk& disk, const WalFolder& folder, Lsn wal_end);

 private:
  struct State {
    std::atomic<std::size_t> pending_batches;
    std::atomic<std::size_t> written_batches;
    std::atomic<std::size_t> synced_batches;  // of those, the ones that the free space surely shows
    std::atomic<bool> tight;
    std::atomic<bool> short_of_space;
  };

  bool has_room(const WatchedDisk& disk, std::uint64_t bytes, Lsn wal_end);

  const WalFolder& folder_;
  const Policy& policy_;
  workers::Shared<State> state_;
};

}  // namespace pgpvac::commit
