#include "commit/space_watch.hpp"

#include "commit/filesystems.hpp"
#include "workers/sync.hpp"

namespace pgpvac::commit {
namespace {

// The extra page allows for the headers that the WAL or a journal adds.
constexpr std::uint64_t kBatchBytes = (kBatchPages + 1) * kPageSize;

}  // namespace

std::uint64_t SpaceWatch::reserve(const WatchedDisk& disk, const WalFolder& folder, Lsn wal_end) {
  return disk.stop_bytes + folder.space_to_append(wal_end, disk.stop_wal_bytes);
}

// Whether the disk can take that many more bytes and still leave room for a clean stop.
bool SpaceWatch::has_room(const WatchedDisk& disk, std::uint64_t bytes) {
  const std::uint64_t needed = bytes + reserve(disk, wal_.folder(), wal_.end());
  const std::size_t synced = state_->synced_batches;
  const std::size_t written = state_->written_batches;
  const unsigned copies = disk.copies + (policy_.wal && disk.stop_wal_bytes > 0 ? 1 : 0);
  const std::uint64_t available = filesystem_of(disk.folder).available_bytes;
  if (available < needed) return false;
  if (available - needed >= (written - synced) * copies * kBatchBytes) return true;

  for (const WatchedDisk& watched : policy_.watched_disks) write_back_filesystem(watched.folder);
  workers::raise_to(state_->synced_batches, written);
  return filesystem_of(disk.folder).available_bytes >= needed;
}

void SpaceWatch::add_pending_batch() {
  if (policy_.watched_disks.empty()) return;
  const std::size_t pending = ++state_->pending_batches;
  // Space is tight below twice what all writers can have pending. That leaves them the time to
  // write their batches before the run is short of space.
  const std::size_t ample = 2 * kMostPendingBatches * (policy_.workers + 1);
  for (const WatchedDisk& disk : policy_.watched_disks) {
    if (!is_tight() && has_room(disk, ample * disk.copies * kBatchBytes)) continue;
    state_->tight = true;
    if (!has_room(disk, pending * disk.copies * kBatchBytes)) state_->short_of_space = true;
  }
}

void SpaceWatch::remove_pending_batches(std::size_t count) {
  if (policy_.watched_disks.empty()) return;
  state_->written_batches += count;
  state_->pending_batches -= count;
}

bool SpaceWatch::undo_file_can_take(std::uint64_t bytes) {
  for (const WatchedDisk& disk : policy_.watched_disks) {
    if (!disk.has_undo_file || has_room(disk, bytes)) continue;
    state_->short_of_space = true;
    return false;
  }
  return true;
}

}  // namespace pgpvac::commit
