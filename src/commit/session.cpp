#include "commit/session.hpp"

#include "commit/stop_records.hpp"

namespace pgpvac::commit {
namespace {

constexpr std::size_t kFilesPerWriteBack = 1000;
// Each sync also flushes the device's cache, so the leader lets this much gather.
constexpr std::uint64_t kWalBytesPerSync = std::uint64_t{1} << 20;

}  // namespace

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk)
    : Session(directory, std::move(policy), disk, own_disk, std::nullopt) {}

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, WalTail tail)
    : Session(directory, std::move(policy), disk, disk, tail) {}

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk,
                 std::optional<WalTail> replayed)
    : directory_(directory),
      policy_(std::move(policy)),
      own_disk_(own_disk),
      folder_(directory),
      wal_(folder_, disk, policy_, replayed ? *replayed : folder_.tail_at_shutdown(),
           directory.control().checkpoint_lsn()),
      space_(wal_, policy_),
      durability_(make_durability(directory, policy_, wal_, disk, own_disk)),
      status_(directory, policy_, durability_->traits().phase, durability_->disk(), own_disk),
      checkpointer_(directory, policy_, wal_, *durability_, space_, status_) {}

void Session::begin() {
  change_files([this] {
    status_.remove_stale_journal();
    // The marker is an interrupted run's. A server has recovered from that run, but has left in
    // place whatever records lay beyond a gap in its WAL.
    if (status_.marker_exists()) folder_.wipe_after(durability_->disk(), wal_.end());
    status_.write_marker();
    durability_->on_begin();
    if (policy_.stops_followers) status_.set_fence(Fence::stop_records);
    status_.mark_running(next_checkpoint());
    if (!policy_.stops_followers) return;
    checkpointer_.note_change();
    log_stop_records(directory_, policy_, wal_);
    set_fence(policy_.fence);
  });
}

void Session::sync_files() {
  change_files([this] { checkpointer_.sync_dirty_files(); });
}

void Session::set_fence(Fence fence) {
  status_.set_fence(fence);
  change_files([this] { status_.write_marker(); });
  checkpoint();
}

void Session::checkpoint() {
  change_files([this] { checkpointer_.checkpoint(); });
}

void Session::finish() {
  change_files([this] { checkpointer_.shut_down(); });
}

// LocalDisk starts the write-back of a large file as it writes. Small files are left to this,
// because writing many of them out together takes a quarter of the device's requests.
void Session::write_back(const std::string& path) {
  const std::size_t dirty = checkpointer_.dirty_file_count();
  if (dirty < dirty_at_write_back_) dirty_at_write_back_ = 0;  // a checkpoint has reset the count
  if (dirty - dirty_at_write_back_ < kFilesPerWriteBack) return;
  dirty_at_write_back_ = dirty;
  own_disk_.write_back(path);
}

// The leader must never wait for a lock that a dead worker may hold, and an undo file has such
// locks.
std::function<bool()> Session::wal_syncer() {
  if (policy_.dry_run || !policy_.wal || syncs_are_free() ||
      durability_->disk().saves_before_images())
    return {};
  return [this] { return wal_.end() - wal_.durable() >= kWalBytesPerSync && wal_.sync_if_idle(); };
}

bool Session::syncs_are_free() const {
  return !policy_.sync || filesystem_of(folder_.path()).in_memory;
}

WritePath Session::write_path() {
  return {directory_, policy_, *durability_, checkpointer_, space_, own_disk_, syncs_are_free()};
}

Disk& Session::disk() {
  checkpointer_.note_change();
  return durability_->disk();
}

bool Session::undo_file_can_take(std::uint64_t bytes) {
  return !durability_->traits().keeps_pages || space_.undo_file_can_take(bytes);
}

bool Session::has_unsynced_unlogged_pages() const {
  return durability_->could_lose_pages(checkpointer_.dirty_file_count() > 0);
}

}  // namespace pgpvac::commit
