#include "commit/status_files.hpp"

#include "base/file.hpp"
#include "base/log.hpp"

namespace pgpvac::commit {
namespace {

constexpr std::string_view kMarkerWithWal =
    "pgpvac-offline is running here, or was interrupted. Nothing is lost.\n"
    "Run it again, which also keeps unlogged tables; or start the server, which recovers as\n"
    "after a crash. The next run removes this file.\n";
constexpr std::string_view kMarkerLowSpace =
    "pgpvac-offline --full --low-space is running here, or was interrupted. Nothing is lost.\n"
    "A table lies partly in its old files and partly in its new ones, so pg_control holds a state\n"
    "on which the server refuses to start. Run pgpvac-offline again, which finishes that table.\n"
    "Until then, keep the files pgpvac-offline.rewrite*, and do not use pg_resetwal.\n";
constexpr std::string_view kMarkerWithoutWal =
    "pgpvac-offline --no-wal is running here, or was interrupted. Pages may be half written, so\n"
    "pg_control holds a state on which the server refuses to start.\n"
    "Make this copy again, or take the run back with --undo if it had an --undo-file.\n"
    "As a last resort, --force lifts the fence; run --check after it.\n";

}  // namespace

bool StatusFiles::marker_exists() const {
  return path_exists(directory_.path(kMarkerName));
}

// A journal that a new run finds was left by an interrupted run, from which a server has since
// recovered. That recovery emptied the unlogged tables, so the old pages must never be applied.
void StatusFiles::remove_stale_journal() {
  const std::string journal = directory_.path(kUnloggedJournalName);
  if (path_exists(journal))
    log::info("removing the journal of an earlier run, which is out of date");
  own_disk_.remove(journal);
}

void StatusFiles::write_marker() {
  const std::string marker = directory_.path(kMarkerName);
  const Bytes text = text_bytes(fence_ == Fence::low_space     ? kMarkerLowSpace
                                : phase_ == RunPhase::with_wal ? kMarkerWithWal
                                                               : kMarkerWithoutWal);
  marker_written_ = true;
  own_disk_.write_at(marker, 0, text);
  own_disk_.resize(marker, text.size());
  own_disk_.sync(std::array{marker, directory_.root()});
}

void StatusFiles::mark_running(const Checkpoint& checkpoint) {
  control_written_ = true;
  const bool is_open = phase_ == RunPhase::with_wal && fence_ == Fence::none;
  write_control(is_open ? ClusterState::in_production : ClusterState::fenced,
                fence_ == Fence::low_space ? RunPhase::low_space : phase_, checkpoint);
}

void StatusFiles::mark_shut_down(const Checkpoint& checkpoint) {
  write_control(ClusterState::shut_down, RunPhase::finished, checkpoint);
  remove_own_files();
}

void StatusFiles::restore() {
  if (!marker_written_) return;
  policy_.guard();
  if (control_written_) {
    const std::string path = directory_.path(ControlFile::kPath);
    own_disk_.write_at(path, 0, directory_.control().bytes());
    own_disk_.sync_one(path);
  }
  if (policy_.fence == Fence::none) remove_own_files();
}

void StatusFiles::write_control(ClusterState state, RunPhase phase, const Checkpoint& checkpoint) {
  policy_.guard();
  ControlFile control = directory_.control();
  control.update(state, checkpoint, {policy_.run_id, phase});
  const std::string path = directory_.path(ControlFile::kPath);
  disk_.write_at(path, 0, control.bytes());
  disk_.sync_one(path);
}

void StatusFiles::remove_own_files() {
  own_disk_.remove(directory_.path(kUnloggedJournalName));
  own_disk_.remove(directory_.path(kMarkerName));
}

}  // namespace pgpvac::commit
