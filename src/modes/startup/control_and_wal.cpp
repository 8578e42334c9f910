// Holds pg_control, the WAL and the data against each other. Any of the three may be lost, or be
// older than the other two. docs/startup.md has the cases as a table.
#include <fmt/core.h>

#include <algorithm>

#include "commit/policy.hpp"
#include "datadir/backup_label.hpp"
#include "datadir/pending_wal.hpp"
#include "datadir/remains.hpp"
#include "format/wal_layout.hpp"
#include "modes/startup/counters.hpp"
#include "modes/startup/lost_control.hpp"
#include "modes/startup/new_wal.hpp"

namespace pgpvac::startup {
namespace {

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
    read_wal_from_checkpoint();
    if (exam_.is_follower()) return check_follower(fault_in_wal());
    if (!is_lost_ && data_.state == ClusterState::shut_down && has_later_wal()) {
      if (!take_later_wal()) return;
    } else if (is_lost_ && !has_data_reached_checkpoint(directory_, exam_.wal_remains())) {
      return give_up_wal("some pages are older than the WAL's last checkpoint", {});
    }
    if (data_.state != ClusterState::shut_down) return check_crashed();
    check_clean(is_rebuilt_ ? Depth::every_page : depth);
  }

 private:
  void read_wal_from_checkpoint() {
    wal_ = read_wal(data_.checkpoint.redo, data_.checkpoint.timeline);
    if (wal_.checkpoint && wal_.checkpoint->lsn != data_.checkpoint_lsn) wal_.checkpoint.reset();
  }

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
    if (where != NewControl::Checkpoint::to_append)
      data_.unlogged_lsn = std::max(data_.unlogged_lsn, pages().highest_unlogged_lsn() + 1);
    exam_.found.control = {ControlFile(data_, directory_.version()), where,
                           helps_reading || is_lost_,
                           is_lost_ && pages().checksums() == Checksums::on_unless_just_turned_off};
  }

  void add(Flaw flaw) {
    flaw.bars = Bars::writing;
    flaw.needs_new_control = true;
    exam_.add(std::move(flaw));
  }

  // Returns whether it can be made anew.
  bool report_lost_control() {
    const std::string fault = datadir::control_file_damage(directory_.root()).value_or("");
    data_.data_checksum_version = pages().checksums() != Checksums::off ? 1 : 0;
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
    flaw.aftermath = guesses();
    add(std::move(flaw));
    return true;
  }

  // What a new pg_control has that the files do not prove.
  std::string guesses() {
    std::string text = fmt::format("The new pg_control has data checksums {}, as the pages show.",
                                   data_.data_checksum_version != 0 ? "on" : "off");
    if (pages().checksums() == Checksums::on_unless_just_turned_off) {
      text =
          "The new pg_control has data checksums on, although the newest pages fail theirs. If "
          "checksums had been turned off, those pages are sound: run pg_checksums --disable before "
          "anything else.";
    }
    if (directory_.control().system_identifier() == 0) {
      text +=
          " No WAL was left, so the system identifier is new, and the timeline and the XID's epoch "
          "start again. Give the cluster a new WAL archive; txid_current() may be lower than it "
          "was.";
    }
    if (data_.state == ClusterState::shut_down && pages().has_unlogged_relations() &&
        !shows_clean_shutdown(exam_))
      text += " Unlogged tables are kept. If the server had crashed, they may be half written.";
    return text;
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
    return directory_.in_wal(
        layout_.segment_name(layout_.segment_of(lsn), data_.checkpoint.timeline));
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
    if (fault) return give_up_wal(*fault, start->lsn);
    check_logs();
  }

  void check_logs() {
    if (wal_.checkpoint) check_logs_for_recovery(exam_, wal_.checkpoint->contents);
  }

  // Settings that are missing or cannot be read may well name a source.
  bool may_fetch_wal() const {
    try {
      const auto settings = datadir::recovery_settings_of(directory_, exam_.configuration);
      const auto is_set = [&](const char* name) {
        return !settings.text(name).value_or("").empty();
      };
      return is_set("restore_command") || is_set("primary_conninfo") ||
             (directory_.version().has_signal_files() && settings.file().empty());
    } catch (const Error&) {
      return true;
    }
  }

  void check_follower(const std::optional<std::string>& fault) {
    if (!fault) return check_logs();
    if (may_fetch_wal()) {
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
    check_logs();
    if (is_rebuilt_) propose(NewControl::Checkpoint::in_wal);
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

  bool has_later_wal() {
    if (wal_.checkpoint) return wal_.last_record != data_.checkpoint_lsn;
    return exam_.wal_remains().last_record > data_.checkpoint_lsn;
  }

  // The WAL goes on after the shutdown that pg_control names. Returns whether the check is to go
  // on, with pg_control as the WAL has it.
  bool take_later_wal() {
    const WalRemains& remains = exam_.wal_remains();
    const std::string shutdown = to_string(data_.checkpoint_lsn);
    if (wal_.checkpoint && pages().changed_after(data_.checkpoint_lsn).empty()) {
      exam_.found.notes.push_back(fmt::format(
          "The WAL goes on after the shutdown checkpoint, at {}, but the data does not, and the "
          "server will ignore those records. pg_wal may belong to another copy. If instead "
          "pg_control is out of date, move it away, and --repair makes it anew.",
          shutdown));
      return false;
    }
    Flaw flaw{.code = ProblemCode::counter_behind,
              .message = fmt::format("pg_control is older than the WAL: it names a shutdown at {}, "
                                     "but the WAL goes on to {}",
                                     shutdown, to_string(remains.last_record)),
              .advice =
                  "Do not start the server. Put the right pg_control back, or let --repair take "
                  "the WAL's last checkpoint, which loses no row.",
              .cure = Cure::lossless};
    if (remains.checkpoint && remains.checkpoint->lsn >= data_.checkpoint_lsn &&
        has_data_reached_checkpoint(directory_, remains)) {
      take_last_checkpoint(exam_, data_);
      read_wal_from_checkpoint();
      pages_.reset();
    } else if (wal_.checkpoint) {
      // Replaying a CREATE DATABASE copies its template as that is now.
      flaw.cure = Cure::lossy;
      flaw.advice =
          "Do not start the server. The files seem to have been copied while it ran, so copy them "
          "again if you can. Otherwise save the rows with --export; --repair --discard-damaged "
          "then has the server replay all of that WAL, which empties unlogged tables, and may "
          "change databases that were created since.";
      data_.state = ClusterState::in_production;
    } else {
      give_up_wal(fmt::format("{}, although the WAL has later records", missing_checkpoint()),
                  data_.checkpoint.redo);
      return false;
    }
    add(std::move(flaw));
    is_rebuilt_ = true;
    return true;
  }

  void check_clean(Depth depth) {
    if (file_size(directory_.path(segment_of(data_.checkpoint_lsn))) != layout_.segment_bytes())
      wal_.checkpoint.reset();
    if (wal_.checkpoint && depth == Depth::as_needed && !is_behind_databases()) return;
    if (data_.checkpoint_lsn == Lsn{}) return write_new_checkpoint(true);

    // Beside a whole WAL, one table's pages are more likely damaged, or from another copy, than
    // ahead. The survey reports those.
    const bool is_ahead =
        pages().changed_after(data_.checkpoint_lsn).size() > (wal_.checkpoint ? 1U : 0U);
    const bool may_have_crashed =
        shows_crash(exam_) || (!shows_clean_shutdown(exam_) && (is_rebuilt_ || !wal_.checkpoint));
    if (is_ahead && may_have_crashed)
      return give_up_wal(pages_past(data_.checkpoint_lsn), data_.checkpoint.redo);
    if (!wal_.checkpoint) return write_new_checkpoint(is_ahead);
    raise_counters(is_ahead);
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
    if (raised.changes.empty())
      return is_rebuilt_ ? propose(NewControl::Checkpoint::in_wal) : void();
    Flaw flaw{.code = ProblemCode::counter_behind,
              .message = "as after pg_resetwal, the data is newer than pg_control",
              .cure = Cure::lossless,
              .aftermath =
                  "If the counters were reset after a crash, changes that were only in the WAL are "
                  "lost, and indexes may lack rows. Then rebuild them all: reindexdb --all"};
    if (is_ahead)
      flaw.message +=
          fmt::format(", in {}", list_of(pages().changed_after(data_.checkpoint_lsn), 3));
    take(raised, flaw);
    if (is_ahead || is_rebuilt_) {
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

  // What may save more than giving the WAL up.
  std::string better_ways() {
    if (exam_.exists("backup_label") || data_.state == ClusterState::shut_down) return "";
    const std::optional<LoggedCheckpoint>& last = exam_.wal_remains().checkpoint;
    if (!wal_.checkpoint && last && last->lsn > data_.checkpoint_lsn)
      return " pg_wal has a later checkpoint; if only pg_control is out of date, move that file "
             "away, and --repair makes it anew.";
    if (!wal_.checkpoint || wal_.last_record == wal_.checkpoint->lsn || is_rebuilt_) return "";
    return " If that is gone, try --recover-only on a copy, which replays the part that is left.";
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
                  better_ways(), risk),
              .cure = Cure::lossy,
              .aftermath = fmt::format("{} Run reindexdb --all, and check constraints and unlogged "
                                       "tables; a dump and restore does all that. {}",
                                       risk, kAfterNewWal)};
    take(pages().raise_counters(true), flaw);
    if (!wal_.checkpoint && directory_.version().control_has_prior_checkpoint())
      flaw.advice.insert(0, "Do not start the server: it may drop the later WAL without a word. ");
    if (exam_.has_unlinked_tablespaces) {
      flaw.cure = Cure::none;
      flaw.advice = "Link the tablespaces first, as the note says. " + flaw.advice;
    }
    // While WAL is missing, pages that are ahead of each other are no news.
    start_new_wal(flaw, false);
  }

  void start_new_wal(Flaw& flaw, bool helps_reading = true) {
    const Lsn passed = pages().highest_lsn(std::max(
        {data_.checkpoint_lsn, data_.min_recovery_point, exam_.wal_remains().last_record}));
    for (Change& change : plan_new_wal(exam_, passed, data_))
      flaw.changes.push_back(std::move(change));
    add(std::move(flaw));
    propose(NewControl::Checkpoint::new_segment, helps_reading);
  }

  Examination& exam_;
  const datadir::DataDirectory& directory_;
  const bool is_lost_;
  bool is_rebuilt_ = is_lost_;  // from the WAL, because it is lost or out of date
  ControlData data_;            // becomes what it ought to be
  const WalLayout layout_{directory_.version(), ControlFile(data_, directory_.version())};
  Replayable wal_;
  std::optional<DataEvidence> pages_;
};

}  // namespace

void check_control_and_wal(Examination& exam, Depth depth) {
  ControlCheck(exam).run(depth);
}

}  // namespace pgpvac::startup
