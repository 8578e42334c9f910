#include "commit/session.hpp"

#include <algorithm>
#include <ctime>
#include <set>

#include "base/log.hpp"

namespace pgpvac::commit {
namespace {

// A checkpoint is due at half of this, which leaves room for what all writers have in flight.
constexpr std::size_t kDirtyFileSlots = std::size_t{2} << 20;
constexpr std::size_t kFilesPerWriteBack = 1000;

constexpr std::string_view kMarkerWithWal =
    "pgpvac-offline is running here, or was interrupted. Nothing is lost.\n"
    "Run it again, which also keeps unlogged tables; or start the server, which recovers as\n"
    "after a crash. The next run removes this file.\n";
constexpr std::string_view kMarkerWithoutWal =
    "pgpvac-offline --no-wal is running here, or was interrupted. Pages may be half written, so\n"
    "pg_control holds a state on which the server refuses to start.\n"
    "Make this copy again, or take the run back with --undo if it had an --undo-file.\n"
    "As a last resort, --force lifts the fence; run --check after it.\n";

}  // namespace

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk)
    : Session(directory, std::move(policy), disk, own_disk, std::nullopt) {}

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, WalTail tail)
    : Session(directory, std::move(policy), disk, disk, tail) {}

Session::Session(const datadir::DataDirectory& directory, Policy policy, Disk& disk, Disk& own_disk,
                 std::optional<WalTail> replayed)
    : directory_(directory),
      policy_(std::move(policy)),
      disk_(disk),
      own_disk_(own_disk),
      folder_(directory),
      wal_(folder_, disk, policy_, replayed ? *replayed : folder_.tail_at_shutdown(),
           directory.control().checkpoint_lsn()),
      space_(folder_, policy_),
      first_lsn_(wal_.end()),
      dirty_files_(kDirtyFileSlots) {
  state_->checkpoint = directory.control().checkpoint();
  state_->budget_start = state_->checkpoint.redo;
  if (policy_.wal && policy_.has_unlogged && !policy_.dry_run) {
    journal_.emplace(disk_, directory_.root(), own_disk_, directory_.path(kUnloggedJournalName),
                     JournalHeader{directory_.control().system_identifier(), policy_.run_id});
  }
}

void Session::begin() {
  if (policy_.dry_run) return;
  const std::string marker = directory_.path(kMarkerName);
  const std::string journal = directory_.path(kUnloggedJournalName);
  // A server has recovered from an interrupted run, and has emptied its unlogged tables.
  if (path_exists(journal))
    log::info("removing the journal of an earlier run, which is out of date");
  own_disk_.remove(journal);
  if (path_exists(marker)) folder_.wipe_after(disk_, wal_.end());

  const Bytes text = text_bytes(policy_.wal ? kMarkerWithWal : kMarkerWithoutWal);
  marker_written_ = true;
  own_disk_.write_at(marker, 0, text);
  own_disk_.resize(marker, text.size());
  own_disk_.sync(std::array{marker, directory_.root()});
  if (journal_) journal_->begin();
  control_marked_ = true;
  write_control(true);
}

void Session::cancel() {
  if (!marker_written_) return;
  policy_.guard();
  if (control_marked_) {
    const std::string path = directory_.path(ControlFile::kPath);
    own_disk_.write_at(path, 0, directory_.control().bytes());
    own_disk_.sync_one(path);
  }
  own_disk_.remove(directory_.path(kUnloggedJournalName));
  own_disk_.remove(directory_.path(kMarkerName));
}

void Session::finish() {
  if (policy_.dry_run) return;
  state_->has_changes = true;
  sync_dirty_files();
  if (!policy_.wal) stop_followers();
  log_checkpoint();
  write_control(false);
  own_disk_.remove(directory_.path(kUnloggedJournalName));
  own_disk_.remove(directory_.path(kMarkerName));
}

// Whatever missed this run must stop here, rather than go on with other pages than the primary's.
void Session::stop_followers() {
  if (directory_.control().wal_level() != WalLevel::minimal) {
    // A logical slot could not read past the first of these, and has missed nothing.
    if (!policy_.retention.logical_slots) {
      log_alone(minimal_wal_record(directory_.control()));
    } else if (directory_.version().has_wal_summaries()) {
      log_alone(minimal_redo_point_record());
    }
  }
  log_alone(unknown_storage_change_record());
}

// Large files start their own write-back. Small ones cost a quarter of the requests in bulk.
void Session::write_back(const std::string& path) {
  const std::size_t dirty = state_->dirty_count;
  if (dirty < dirty_at_write_back_) dirty_at_write_back_ = 0;  // a checkpoint came between
  if (dirty - dirty_at_write_back_ < kFilesPerWriteBack) return;
  dirty_at_write_back_ = dirty;
  own_disk_.write_back(path);
}

void Session::take_off() {
  const std::scoped_lock lock(state_->gate);
  state_->has_changes = true;
  ++state_->writers_in_flight;
}

void Session::land() {
  --state_->writers_in_flight;
  state_->landed.notify_all();
}

bool Session::has_unsynced_unlogged_pages() const {
  return policy_.wal ? journal_ && journal_->journal_bytes() > 0 : state_->dirty_count > 0;
}

bool Session::over_budget() const {
  return wal_.end() - state_->budget_start.load() >= policy_.checkpoint_bytes;
}

bool Session::checkpoint_due() const {
  if (delayed_) return false;
  return over_budget() || (journal_ && journal_->journal_bytes() >= kMostJournalBytes) ||
         state_->dirty_count >= kDirtyFileSlots / 2;
}

// A failure leaves the gate shut, so that no other worker tries again after a failed sync.
void Session::checkpoint_if_due() {
  state_->gate.lock();
  if (checkpoint_due()) checkpoint_behind_gate();
  state_->gate.unlock();
}

void Session::checkpoint() {
  if (policy_.dry_run) return;
  state_->gate.lock();
  checkpoint_behind_gate();
  state_->gate.unlock();
}

void Session::checkpoint_behind_gate() {
  state_->has_changes = true;
  state_->landed.wait_until([this] { return state_->writers_in_flight == 0; });
  sync_dirty_files();
  if (!policy_.wal) return;
  if (journal_) journal_->forget();
  log_checkpoint();
  write_control(true);
  if (over_budget()) recycle_wal();
}

// A standby that streams without a slot needs the run's WAL from its first byte. So nothing is
// recycled until that WAL has outgrown the budget and wal_keep_size together.
void Session::recycle_wal() {
  const Lsn redo = state_->checkpoint.redo;
  const Lsn last_budget_start = first_lsn_ + policy_.retention.keep_bytes;
  if (redo < last_budget_start + policy_.checkpoint_bytes) {
    state_->budget_start = std::min(redo, last_budget_start);
    return;
  }
  state_->budget_start = redo;
  const std::vector<std::uint64_t> spent = folder_.spent_segments(redo, policy_.retention);
  if (undo_file_can_take(spent.size() * folder_.layout().segment_bytes()))
    folder_.recycle(disk_, redo, spent);
}

void Session::note_dirty(const DataFile& file) {
  dirty_files_[state_->dirty_count++] = file;
}

std::string Session::path_of(const DataFile& file) const {
  return datadir::segment_path(directory_.fork_path(file.relation, file.fork), file.segment);
}

void Session::sync_dirty_files() {
  const std::span<DataFile> files = dirty_files_.span().first(state_->dirty_count);
  std::sort(files.begin(), files.end());
  std::vector<std::string> paths;
  std::set<std::pair<Oid, Oid>> folders;  // of maps, which may be new
  for (const DataFile& file : std::span(files.begin(), std::unique(files.begin(), files.end()))) {
    paths.push_back(path_of(file));
    if (file.fork != Fork::main) folders.insert({file.relation.tablespace, file.relation.database});
  }
  for (const auto& [tablespace, database] : folders)
    paths.push_back(directory_.database_path(tablespace, database));
  disk_.sync(paths);
  state_->dirty_count = 0;
  ++state_->epoch;
}

// No filler follows: a server goes on right after a shutdown checkpoint.
void Session::log_alone(const WalRecordSpec& form) {
  const std::size_t bytes = align_up(record_length(form, {}), kMaxAlign);
  const Wal::Reservation reserved = wal_.reserve(policy_.workers, bytes, bytes, false);
  WalEncoder encoder(folder_.layout());
  encoder.start(reserved.start, reserved.previous_record, bytes);
  encoder.append(form, {});
  encoder.append_zeros();
  wal_.write(policy_.workers, reserved.start, encoder.bytes());
}

void Session::log_checkpoint() {
  policy_.guard();
  Checkpoint& checkpoint = state_->checkpoint;
  checkpoint.redo = folder_.layout().skip_header(wal_.end());
  checkpoint.previous_timeline = checkpoint.timeline;
  checkpoint.oldest_active_xid = {};
  checkpoint.time = std::time(nullptr);
  log_alone(WalRecordSpec(record_type::kShutdownCheckpoint).add(checkpoint));
  wal_.make_durable(wal_.end());
}

void Session::write_control(bool running) {
  policy_.guard();
  ControlFile control = directory_.control();
  if (!running) {
    control.update(ClusterState::shut_down, state_->checkpoint,
                   {policy_.run_id, RunPhase::finished});
  } else if (policy_.wal) {
    control.update(ClusterState::in_production, state_->checkpoint,
                   {policy_.run_id, RunPhase::with_wal});
  } else {
    control.update(ClusterState::fenced, state_->checkpoint,
                   {policy_.run_id, RunPhase::without_wal});
  }
  const std::string path = directory_.path(ControlFile::kPath);
  disk_.write_at(path, 0, control.bytes());
  disk_.sync_one(path);
}

}  // namespace pgpvac::commit
