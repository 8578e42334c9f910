// Holds pg_control, the WAL and the data against each other. Any of the three may be lost, or be
// older than the other two. docs/startup.md has the cases as a table.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/units.hpp"
#include "commit/policy.hpp"
#include "datadir/backup_label.hpp"
#include "datadir/pending_wal.hpp"
#include "datadir/remains.hpp"
#include "format/commit_log.hpp"
#include "format/wal_layout.hpp"
#include "modes/startup/counters.hpp"
#include "modes/startup/lost_control.hpp"

namespace pgpvac::startup {
namespace {

constexpr std::string_view kAfterNewWal =
    "The WAL starts anew. Take a new base backup, make all standbys anew, and drop the old "
    "replication slots.";

class ControlCheck {
 public:
  explicit ControlCheck(Examination& exam)
      : exam_(exam),
        directory_(exam.directory),
        is_lost_(directory_.control_is_guessed()),
        data_(is_lost_ ? reconstruct_control(exam) : directory_.control().data()) {}

  void run(Depth depth) {
    if (is_lost_ && !report_lost_control()) return;
    if (data_.state == ClusterState::starting || data_.state > ClusterState::in_production)
      return report_state();
    if (exam_.exists("backup_label")) return check_backup();
    wal_ = read_wal(data_.checkpoint.redo, data_.checkpoint.timeline);
    if (wal_.checkpoint && wal_.checkpoint->lsn != data_.checkpoint_lsn) wal_.checkpoint.reset();
    if (exam_.is_follower()) return check_follower(fault_in_wal());
    if (data_.state != ClusterState::shut_down) return check_crashed();
    check_clean(is_lost_ ? Depth::every_page : depth);
  }

 private:
  Replayable read_wal(Lsn redo, std::uint32_t timeline) const {
    timeline = std::max(timeline, data_.min_recovery_timeline);
    if (exam_.is_follower())
      timeline = datadir::later_timeline_in_pg_wal(directory_).value_or(timeline);
    return read_replayable(directory_, redo, timeline, exam_.runtime.requests);
  }

  const DataEvidence& pages() {
    if (!pages_) pages_.emplace(exam_, data_.checkpoint);
    exam_.found.has_read_pages = true;
    return *pages_;
  }

  void propose(NewControl::Checkpoint where, bool helps_reading = true) {
    if (is_lost_) data_.data_checksum_version = pages().has_checksums() ? 1 : 0;
    if (where != NewControl::Checkpoint::to_append)
      data_.unlogged_lsn = std::max(data_.unlogged_lsn, pages().highest_unlogged_lsn() + 1);
    exam_.found.control = {ControlFile(data_, directory_.version()), where,
                           helps_reading || is_lost_};
  }

  void add(Flaw flaw) {
    flaw.bars = Bars::writing;
    flaw.needs_new_control = true;
    exam_.add(std::move(flaw));
  }

  // Returns whether it can be made anew.
  bool report_lost_control() {
    const std::string fault =
        datadir::control_file_damage(directory_.root(), directory_.version()).value_or("");
    Flaw flaw{ProblemCode::control_file,
              fmt::format("{} is of no use: {}", ControlFile::kPath, fault)};
    if (const std::optional<std::string> reason = why_not_rebuild_control(exam_)) {
      flaw.advice = *reason;
      add(std::move(flaw));
      // So that the survey checks each page only by itself.
      data_.state = ClusterState::in_production;
      data_.checkpoint = pages().raise_counters(true).checkpoint;
      data_.checkpoint.redo = {};
      propose(NewControl::Checkpoint::in_wal);
      return false;
    }
    flaw.cure = Cure::lossless;
    if (directory_.control().system_identifier() == 0) {
      flaw.aftermath =
          "No WAL was left to tell the system identifier, so the cluster has a new one. Backup "
          "tools will take it for another cluster.";
    }
    add(std::move(flaw));
    return true;
  }

  void report_state() {
    if (data_.state == ClusterState::fenced) {
      return add({ProblemCode::control_file,
                  "an interrupted run of pgpvac-offline has fenced the server out",
                  "Run that command again. It finishes the run, or says what else is needed."});
    }
    add({ProblemCode::control_file, "pg_control holds a state on which the server does not start",
         "Move the file out of the data directory. --repair then makes it anew."});
  }

  std::string segment_of(Lsn lsn) const {
    return "pg_wal/" + layout_.segment_name(layout_.segment_of(lsn), data_.checkpoint.timeline);
  }

  std::string missing_checkpoint() const {
    if (data_.checkpoint_lsn == Lsn{}) return "pg_wal holds no checkpoint";
    return fmt::format("the checkpoint at {} cannot be read from {}",
                       to_string(data_.checkpoint_lsn), segment_of(data_.checkpoint.redo));
  }

  // Why a recovery from pg_wal alone would fail, as far as pg_control tells.
  std::optional<std::string> fault_in_wal() const {
    if (!wal_.checkpoint) return missing_checkpoint();
    const Lsn needed = std::max(data_.min_recovery_point, data_.backup_end);
    if (wal_.end < needed)
      return fmt::format("the WAL ends at {}, but the files are consistent only from {} on",
                         to_string(wal_.end), to_string(needed));
    if (data_.backup_end_required && data_.backup_end == Lsn{} && !wal_.ends_backup &&
        data_.backup_start == data_.checkpoint.redo)
      return "the WAL ends before the end of the base backup";
    return std::nullopt;
  }

  // read_backup_label, xlogrecovery.c
  void check_backup() {
    const auto bytes = read_file(directory_.path("backup_label"), std::size_t{1} << 20)
                           .value_or(std::vector<std::byte>{});
    const std::string_view label = as_text(bytes);
    const std::optional<datadir::BackupStart> start = datadir::parse_backup_label(label);
    if (!start || label.find("\nCHECKPOINT LOCATION: ") == std::string_view::npos) {
      return add({ProblemCode::state_file,
                  "backup_label does not say where the backup's WAL starts",
                  "Restore this file from the backup. Do not remove it: the server would start, "
                  "with damaged data. Without it, --export gets the rows out."});
    }
    wal_ = read_wal(start->lsn, start->timeline);
    std::optional<std::string> fault;
    const bool is_from_standby = label.find("\nBACKUP FROM: standby") != std::string_view::npos;
    if (!wal_.checkpoint) {
      fault = fmt::format("the backup's WAL, from {} on, is not in pg_wal", to_string(start->lsn));
    } else if (is_from_standby ? wal_.end < data_.min_recovery_point : !wal_.ends_backup) {
      fault =
          fmt::format("the WAL ends at {}, before the end of the base backup", to_string(wal_.end));
    }
    if (exam_.is_follower()) return check_follower(fault);
    if (fault) give_up_wal(*fault, start->lsn);
  }

  void check_follower(const std::optional<std::string>& fault) {
    if (!fault) return;
    const auto is_set = [&](const char* name) {
      return !exam_.configuration.text(name).value_or("").empty();
    };
    if (is_set("restore_command") || is_set("primary_conninfo") ||
        exam_.configuration.file().empty()) {
      exam_.found.notes.push_back(fmt::format(
          "The server starts only if it can fetch WAL from its archive or its primary, as {}.",
          *fault));
      return;
    }
    add({ProblemCode::wal_missing,
         fmt::format("{}, and this standby has nowhere to fetch WAL from", *fault),
         "Set restore_command or primary_conninfo. If the WAL is gone for good, --export gets the "
         "rows out."});
  }

  void check_crashed() {
    const Lsn redo = data_.checkpoint.redo;
    if (const auto fault = fault_in_wal()) return give_up_wal(*fault, redo);
    // The server would take the gap for the end of the WAL, and start without a word. It syncs each
    // segment before it begins the next, so a crash alone leaves no record in a later one. This
    // tool's workers write in parallel, and may.
    const Lsn last = exam_.wal_remains().last_record;
    if (layout_.segment_of(last) > layout_.segment_of(wal_.end) &&
        !exam_.exists(commit::kMarkerName) &&
        exam_.wal_remains().timeline <=
            std::max(data_.checkpoint.timeline, data_.min_recovery_timeline))
      return give_up_wal(fmt::format("the WAL breaks off at {}, but has later records up to {}",
                                     to_string(wal_.end), to_string(last)),
                         redo);
    if (!pages().changed_after(wal_.end).empty()) return give_up_wal(pages_past(wal_.end), redo);
    check_commit_log_of_crash();
    if (is_lost_) propose(NewControl::Checkpoint::in_wal);
  }

  // Recovery takes a missing file of the commit log for zeros, and so for rollbacks.
  void check_commit_log_of_crash() {
    const std::uint32_t last = data_.checkpoint.next_xid.xid().previous().value;
    const std::uint64_t page = kCommitLog.page_of(last);
    const std::string path = kCommitLog.path_of_page(page);
    if (file_size(directory_.path(path)) >= SlruLayout::byte_offset_of_page(page) + kPageSize ||
        kCommitLog.starts_page(data_.checkpoint.next_xid.xid().value))
      return;
    // A vacuum since the checkpoint may have removed it.
    if (const auto& oldest = exam_.catalogs().oldest();
        oldest &&
        kCommitLog.segment_of(oldest->horizons.xid.value) != kCommitLog.segment_of(last) &&
        Xid{last}.precedes(oldest->horizons.xid))
      return;
    exam_.add(
        {ProblemCode::commit_log_end,
         fmt::format("{} is missing or short, and must hold transaction {}", path, last),
         "Restore the file from a backup before the server starts: its recovery fails, or takes "
         "committed rows for rolled back. Without one, get the rows out with --export first."});
  }

  std::string pages_past(Lsn end) {
    return fmt::format("pages have LSNs up to {}, but the WAL ends at {}",
                       to_string(pages().highest_lsn(end)), to_string(end));
  }

  // The catalogs would be unreadable then, so that not even the selection could be looked up.
  bool is_behind_databases() const {
    const std::optional<OldestHorizons>& oldest = exam_.catalogs().oldest();
    const FullXid next = data_.checkpoint.next_xid;
    return is_guess(next) || (oldest && next.xid().precedes(oldest->horizons.xid));
  }

  void check_clean(Depth depth) {
    if (file_size(directory_.path(segment_of(data_.checkpoint_lsn))) != layout_.segment_bytes())
      wal_.checkpoint.reset();
    const bool goes_on = wal_.checkpoint && wal_.last_record != data_.checkpoint_lsn;
    if (wal_.checkpoint && !goes_on && depth == Depth::as_needed && !is_behind_databases()) return;
    if (data_.checkpoint_lsn == Lsn{}) return write_new_checkpoint(true);

    // A lone relation's pages are more likely damaged than ahead, and the survey reports those.
    const bool is_ahead = pages().changed_after(data_.checkpoint_lsn).size() > 1;
    const bool has_crashed =
        shows_crash(exam_) || (!shows_clean_shutdown(exam_) && (is_lost_ || !wal_.checkpoint));
    if (goes_on && !is_ahead) {
      exam_.found.notes.push_back(fmt::format(
          "The WAL goes on after the shutdown checkpoint, at {}, but the data does not. pg_wal may "
          "belong to another copy. The server will ignore those records.",
          to_string(data_.checkpoint_lsn)));
    } else if (goes_on && pages().changed_after(wal_.end).empty()) {
      replay_later_wal();
    } else if (is_ahead && (goes_on || has_crashed)) {
      give_up_wal(pages_past(wal_.checkpoint ? wal_.end : data_.checkpoint_lsn),
                  data_.checkpoint.redo);
    } else if (!wal_.checkpoint) {
      write_new_checkpoint(is_ahead);
    } else {
      raise_counters(is_ahead);
    }
  }

  void write_new_checkpoint(bool is_outdated) {
    Flaw flaw{.code = ProblemCode::checkpoint_record,
              .message = missing_checkpoint(),
              .advice =
                  "If pg_wal is a volume of its own, mount it. Otherwise --repair writes a new "
                  "checkpoint. The server was shut down cleanly, so that loses no row.",
              .cure = Cure::lossless,
              .aftermath = std::string(kAfterNewWal)};
    take(pages().raise_counters(is_outdated), flaw);
    start_new_wal(flaw);
  }

  void raise_counters(bool is_ahead) {
    RaisedCounters raised = pages().raise_counters(is_ahead);
    if (is_ahead) {
      raised.changes.insert(raised.changes.begin(),
                            fmt::format("the WAL position from {} past the pages' highest LSN, {}",
                                        to_string(data_.checkpoint_lsn),
                                        to_string(pages().highest_lsn(data_.checkpoint_lsn))));
    }
    if (raised.changes.empty()) return is_lost_ ? propose(NewControl::Checkpoint::in_wal) : void();
    Flaw flaw{.code = ProblemCode::counter_behind,
              .message = "pg_control is older than the data, as after pg_resetwal",
              .cure = Cure::lossless,
              .aftermath =
                  "If the counters were reset after a crash, changes that were only in the WAL are "
                  "lost, and indexes may lack rows. Then rebuild them all: reindexdb --all"};
    take(raised, flaw);
    if (is_ahead || is_lost_) {
      flaw.aftermath = fmt::format("{} {}", kAfterNewWal, flaw.aftermath);
      return start_new_wal(flaw);
    }
    add(std::move(flaw));
    propose(NewControl::Checkpoint::to_append);
  }

  void take(const RaisedCounters& raised, Flaw& flaw) {
    data_.checkpoint = raised.checkpoint;
    flaw.changes = raised.patches;
    if (!raised.changes.empty())
      flaw.message +=
          fmt::format("; a repair raises {}", list_of(raised.changes, raised.changes.size()));
    if (!raised.rolls_rows_back || flaw.cure == Cure::lossy) return;
    flaw.cure = Cure::lossy;
    flaw.advice =
        "The commit log does not record the last transactions either. Restore pg_xact if you can. "
        "Otherwise save their rows with --export, since --repair --discard-damaged takes them for "
        "rolled back.";
  }

  // The records are all there, so the server can bring the data to their end.
  void replay_later_wal() {
    const bool empties_tables = pages().has_unlogged_relations();
    add({.code = ProblemCode::counter_behind,
         .message = fmt::format("pg_control is older than the WAL and the data: it names a "
                                "shutdown at {}, but the WAL goes on to {}",
                                to_string(data_.checkpoint_lsn), to_string(wal_.end)),
         .advice = fmt::format("Put the right pg_control back. Otherwise --repair{} has the server "
                               "replay that WAL as after a crash, which {}.",
                               empties_tables ? " --discard-damaged" : "",
                               empties_tables ? "empties the unlogged tables" : "loses no row"),
         .cure = empties_tables ? Cure::lossy : Cure::lossless});
    data_.state = ClusterState::in_production;
    propose(NewControl::Checkpoint::in_wal);
  }

  void give_up_wal(const std::string& fault, Lsn redo) {
    const std::vector<std::string> changed = pages().changed_after(redo);
    std::string risk = fmt::format(
        "Transactions since {} may be lost or half applied, in any table, and indexes may not "
        "match their tables.",
        redo == Lsn{} ? "the last checkpoint" : "the checkpoint at " + to_string(redo));
    if (redo != Lsn{} && !changed.empty())
      risk += fmt::format(" Some of their changes reached {}.", list_of(changed, 8));
    Flaw flaw{.code = ProblemCode::wal_missing,
              .message = fmt::format("{}, and nothing shows a clean shutdown", fault),
              .advice = fmt::format(
                  "Put the missing WAL back, from the archive or a standby.{} Otherwise save the "
                  "rows with --export; --repair --discard-damaged then makes the server start. {}",
                  wal_.checkpoint && wal_.last_record != wal_.checkpoint->lsn &&
                          data_.state != ClusterState::shut_down && !exam_.exists("backup_label")
                      ? " If that is gone, try --recover-only on a copy, which replays the part "
                        "that is left."
                      : "",
                  risk),
              .cure = Cure::lossy,
              .aftermath = fmt::format("{} Run reindexdb --all, and check constraints and unlogged "
                                       "tables; a dump and restore does all that. {}",
                                       risk, kAfterNewWal)};
    take(pages().raise_counters(true), flaw);
    for (const char* name : {"backup_label", "tablespace_map"}) {
      if (exam_.exists(name)) flaw.changes.push_back({Change::Kind::remove_file, name});
    }
    // While WAL is missing, pages that are ahead of each other are no news.
    start_new_wal(flaw, false);
  }

  // The segment is one that no file and no page has reached, so no standby can take the new
  // records for a part of the old WAL.
  void start_new_wal(Flaw& flaw, bool helps_reading = true) {
    const WalRemains& old = exam_.wal_remains();
    const Lsn passed = pages().highest_lsn(
        std::max({data_.checkpoint_lsn, data_.min_recovery_point, old.last_record}));
    Checkpoint& checkpoint = data_.checkpoint;
    checkpoint.redo = layout_.skip_header(
        layout_.start_of(std::max(layout_.segment_of(passed), old.last_segment) + 1));
    checkpoint.previous_timeline = checkpoint.timeline =
        std::max({checkpoint.timeline, data_.min_recovery_timeline, old.timeline});
    checkpoint.oldest_active_xid = {};
    checkpoint.time = data_.time = std::time(nullptr);
    if (directory_.version().checkpoint_has_wal_level())
      checkpoint.wal_level = static_cast<std::int32_t>(data_.wal_level);
    data_.state = ClusterState::shut_down;
    data_.checkpoint_lsn = checkpoint.redo;
    data_.min_recovery_point = data_.backup_start = data_.backup_end = {};
    data_.min_recovery_timeline = 0;
    data_.backup_end_required = false;
    remove_what_stalls_summaries(flaw);
    add(std::move(flaw));
    propose(NewControl::Checkpoint::new_segment, helps_reading);
  }

  // Old segments stay, as evidence, until the server recycles them. But its WAL summariser would
  // start among them, stop at the gap, and keep all later WAL for good.
  void remove_what_stalls_summaries(Flaw& flaw) const {
    const std::vector<std::string> summaries = list_directory(directory_.path("pg_wal/summaries"));
    for (const std::string& name : summaries)
      flaw.changes.push_back({Change::Kind::remove_file, "pg_wal/summaries/" + name});
    if (!parse_boolean(exam_.configuration.text("summarize_wal").value_or("off")).value_or(false))
      return;
    for (const std::string& name : list_directory(directory_.path("pg_wal"))) {
      if (layout_.segment_named(name))
        flaw.changes.push_back({Change::Kind::remove_file, "pg_wal/" + name});
    }
  }

  Examination& exam_;
  const datadir::DataDirectory& directory_;
  const bool is_lost_;
  ControlData data_;  // becomes what it ought to be
  const WalLayout layout_{directory_.version(), ControlFile(data_, directory_.version())};
  Replayable wal_;
  std::optional<DataEvidence> pages_;
};

}  // namespace

void check_control_and_wal(Examination& exam, Depth depth) {
  ControlCheck(exam).run(depth);
}

}  // namespace pgpvac::startup
