#include "commit/space_watch.hpp"

namespace pgpvac::commit {
namespace {

// With the headers that a journal puts before its pages.
std::uint64_t bytes_of_batches(const WatchedDisk& disk, std::size_t batches) {
  return batches * disk.copies * (kBatchPages + 1) * kPageSize;
}

}  // namespace

std::uint64_t SpaceWatch::reserve(const WatchedDisk& disk, const WalFolder& folder, Lsn wal_end) {
  return disk.stop_bytes + folder.space_to_append(wal_end, disk.stop_wal_bytes);
}

bool SpaceWatch::has_room(const WatchedDisk& disk, std::uint64_t bytes, Lsn wal_end) const {
  return filesystem_of(disk.folder).available_bytes >= bytes + reserve(disk, folder_, wal_end);
}

void SpaceWatch::add_pending_batch(Lsn wal_end) {
  if (policy_.watched_disks.empty()) return;
  const std::size_t pending = ++state_->pending_batches;
  // Twice what all writers can hold, so that they have time to write it before the run is short.
  const std::size_t ample = 2 * kMostPendingBatches * (policy_.workers + 1);
  for (const WatchedDisk& disk : policy_.watched_disks) {
    if (!is_tight() && has_room(disk, bytes_of_batches(disk, ample), wal_end)) continue;
    state_->tight = true;
    if (!has_room(disk, bytes_of_batches(disk, pending), wal_end)) state_->short_of_space = true;
  }
}

void SpaceWatch::remove_pending_batches(std::size_t count) {
  if (!policy_.watched_disks.empty()) state_->pending_batches -= count;
}

bool SpaceWatch::undo_file_can_take(std::uint64_t bytes, Lsn wal_end) {
  if (policy_.dry_run) return true;
  for (const WatchedDisk& disk : policy_.watched_disks) {
    if (!disk.has_undo_file || has_room(disk, bytes, wal_end)) continue;
    state_->short_of_space = true;
    return false;
  }
  return true;
}

}  // namespace pgpvac::commit
