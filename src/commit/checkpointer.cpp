#include "commit/checkpointer.hpp"

#include <algorithm>
#include <ctime>

#include "commit/sync_lock.hpp"

namespace pgpvac::commit {
namespace {

// A checkpoint is due when half of these are used. The other half is for the files that writers in
// flight note before they see that.
constexpr std::size_t kDirtyFileSlots = std::size_t{2} << 20;

}  // namespace

Checkpointer::Checkpointer(const datadir::DataDirectory& directory, const Policy& policy, Wal& wal,
                           Durability& durability, SpaceWatch& space, StatusFiles& status)
    : directory_(directory),
      policy_(policy),
      wal_(wal),
      durability_(durability),
      space_(space),
      status_(status),
      dirty_files_(kDirtyFileSlots) {
  state_->checkpoint = directory.control().checkpoint();
  state_->budget_start = state_->checkpoint.redo;
}

void Checkpointer::begin_write() {
  const std::scoped_lock lock(state_->gate);
  note_change();
  ++state_->writers_in_flight;
}

void Checkpointer::end_write() {
  --state_->writers_in_flight;
  state_->write_ended.notify_all();
}

void Checkpointer::note_dirty(const DataFile& file) {
  dirty_files_[state_->dirty_count++] = file;
}

bool Checkpointer::over_budget() const {
  return wal_.end() - state_->budget_start.load() >= policy_.checkpoint_bytes;
}

bool Checkpointer::is_due() const {
  if (postponed_) return false;
  return over_budget() || durability_.wants_checkpoint() ||
         state_->dirty_count >= kDirtyFileSlots / 2;
}

void Checkpointer::postpone_during(const std::function<void()>& step) {
  postponed_ = true;
  step();
  postponed_ = false;
}

void Checkpointer::checkpoint_if_due() {
  const SyncLock lock(state_->gate);
  // Another writer may have taken the checkpoint while this one waited at the gate.
  if (is_due()) checkpoint_behind_gate();
}

void Checkpointer::checkpoint() {
  const SyncLock lock(state_->gate);
  checkpoint_behind_gate();
}

void Checkpointer::checkpoint_behind_gate() {
  note_change();
  state_->write_ended.wait_until([this] { return state_->writers_in_flight == 0; });
  sync_dirty_files();
  durability_.on_checkpoint();
  if (!durability_.traits().takes_records) return;
  log_checkpoint();
  status_.mark_running(state_->checkpoint);
  if (over_budget()) recycle_wal();
}

void Checkpointer::shut_down() {
  note_change();
  sync_dirty_files();
  durability_.on_shutdown();
  log_checkpoint();
  status_.mark_shut_down(state_->checkpoint);
}

void Checkpointer::sync_dirty_files() {
  const std::span<DataFile> files = dirty_files_.span().first(state_->dirty_count);
  std::sort(files.begin(), files.end());
  StorageManager(directory_, durability_.disk())
      .sync({files.begin(), std::unique(files.begin(), files.end())});
  state_->dirty_count = 0;
  ++state_->sync_cycle;
}

void Checkpointer::log_checkpoint() {
  policy_.guard();
  Checkpoint& checkpoint = state_->checkpoint;
  checkpoint.redo = wal_.folder().layout().skip_header(wal_.end());
  checkpoint.previous_timeline = checkpoint.timeline;
  checkpoint.oldest_active_xid = {};
  checkpoint.time = std::time(nullptr);
  wal_.append_alone(shutdown_checkpoint_record(directory_.control(), checkpoint));
  wal_.make_durable(wal_.end());
}

// A standby that streams without a slot needs the run's WAL from its first byte, and cannot fetch
// any of it before the server is back. So nothing is recycled until the run has written more than
// the budget and wal_keep_size together. Until then the budget starts no later than wal_keep_size
// into the run, so that a checkpoint comes due at exactly that amount.
void Checkpointer::recycle_wal() {
  const Lsn redo = state_->checkpoint.redo;
  const Lsn last_budget_start = wal_.start() + policy_.retention.keep_bytes;
  if (redo < last_budget_start + policy_.checkpoint_bytes) {
    state_->budget_start = std::min(redo, last_budget_start);
    return;
  }
  state_->budget_start = redo;
  const WalFolder& folder = wal_.folder();
  const std::vector<std::uint64_t> obsolete = folder.obsolete_segments(redo, policy_.retention);
  // An undo file saves each segment whole before it is renamed.
  if (space_.undo_file_can_take(obsolete.size() * folder.layout().segment_bytes()))
    folder.recycle(durability_.disk(), redo, obsolete);
}

}  // namespace pgpvac::commit
