// The first and the last line of the text report: how it went, and what to do now.
#include <fmt/core.h>

#include <algorithm>

#include "report/view.hpp"
#include "report/words.hpp"

namespace pgpvac::report {
namespace {

std::string what_full_did(const Totals& totals) {
  if (totals.tables_rewritten == 0 && totals.indexes_rewritten > 0) {
    return fmt::format("Rebuilt {} of {}", counted(totals.indexes_rewritten, "index", "indexes"),
                       tables_covered(totals));
  }
  const std::uint64_t vacuumed = totals.tables_finished - totals.tables_rewritten;
  if (vacuumed == 0) return "Rewrote " + tables_covered(totals);
  return fmt::format("Vacuumed {}, and rewrote {},", tables_covered(totals),
                     totals.tables_rewritten == 0 ? "none" : grouped(totals.tables_rewritten));
}

std::string what_was_done(const Report& report, const Totals& totals) {
  const std::string tables = tables_covered(totals);
  if (report.mode == Mode::undo) {
    if (report.dry_run) return "Read the undo file";
    return report.outcome == Outcome::done ? "Put back what the undo file holds"
                                           : "Did not finish the undo";
  }
  if (report.mode == Mode::recover) {
    return report.outcome == Outcome::done ? "Made sure that recovery is complete"
                                           : "Did not finish the recovery";
  }
  if (report.full && !report.dry_run) return what_full_did(totals);
  if (report.mode == Mode::vacuum) return (report.dry_run ? "Planned " : "Vacuumed ") + tables;
  return "Checked " + tables;
}

std::string what_was_found(const Report& report, const Totals& totals) {
  const std::uint64_t found = totals.problems_left + totals.problems_repaired;
  if (report.mode == Mode::repair && found > 0) {
    return fmt::format(" {} {} of {}.", report.dry_run ? "Would repair" : "Repaired",
                       grouped(totals.problems_repaired), counted(found, "problem"));
  }
  if (found > 0) return fmt::format(" Found {}.", counted(found, "problem"));
  const bool searched = report.mode == Mode::check || report.mode == Mode::repair;
  return searched && report.outcome == Outcome::done ? " Found no damage." : "";
}

std::string_view after_damage(const Report& report) {
  if (report.mode == Mode::check) {
    return "keep a copy of the data directory, then follow the advice under each problem. "
           "--repair --undo-file FILE mends what can be mended without losing a row.";
  }
  if (report.mode == Mode::repair) return "follow the advice under each problem that remains.";
  const auto is_skip = [](const Problem& problem) { return problem.code == "rewrite_skipped"; };
  if (std::ranges::all_of(report.problems, is_skip)) return "follow the advice under each problem.";
  return "follow the advice under each problem. --check shows how far any damage goes.";
}

std::string_view after_vacuum(const Report& report, const Totals& totals) {
  const bool near_wraparound =
      std::max(report.ages.xid_after, report.ages.mxid_after) >= kFailsafeAge;
  if (near_wraparound && !report.blockers.empty()) {
    if (report.estimate)
      return "wraparound would still be near. First remove what holds the horizon back.";
    return "wraparound is still near. Start the server, remove what holds the horizon back, and "
           "vacuum again.";
  }
  if (near_wraparound) {
    return "wraparound is still near. Run with --freeze and no selection, to cover every table.";
  }
  // The same command again would be refused, because the export's files now exist.
  if (report.dry_run && totals.heap.tuples_salvaged > 0) {
    return "load the salvaged rows with COPY. To vacuum, run again without --dry-run and "
           "--salvage.";
  }
  if (report.estimate) return "with the server stopped, run the same command without --estimate.";
  if (report.dry_run) return "run the same command without --dry-run.";
  if (totals.heap.tuples_removed == 0) return "start the server.";
  return "start the server, then refresh its statistics: vacuumdb -a --analyze-only";
}

std::string_view next_step(const Report& report, const Totals& totals) {
  if (report.outcome == Outcome::stopped) {
    if (report.dry_run || report.mode == Mode::check) return "run again to see the rest.";
    if (report.mode == Mode::undo) return "run the same command again.";
    if (report.time_limit_needed_seconds > 0) {
      return "the cluster is shut down cleanly. Start the server, or run again with a longer "
             "--time-limit: see the note.";
    }
    return "the cluster is shut down cleanly. Start the server, or run again to go on.";
  }
  if (totals.problems_left > 0) return after_damage(report);
  if (report.mode == Mode::vacuum) return after_vacuum(report, totals);
  if (report.mode == Mode::check) return "";
  if (report.dry_run) return "run the same command without --dry-run.";
  if (totals.problems_repaired == 0) return "start the server.";
  return "start the server and look at the data. Until it starts, --undo takes the repair back.";
}

}  // namespace

void add_headline(View& view) {
  const Report& report = view.report;
  std::string words = report.outcome == Outcome::stopped  ? "Stopped early. "
                      : report.outcome == Outcome::failed ? "Failed. "
                                                          : "";
  if (report.estimate) {
    words += "Estimate, all figures approximate. ";
  } else if (report.dry_run) {
    words += "Dry run, nothing changed. ";
  }
  words += fmt::format("{} in {}.{}", what_was_done(report, view.totals), duration(report.seconds),
                       what_was_found(report, view.totals));
  if (report.dry_run && report.outcome == Outcome::refused)
    words += " A real run would be refused.";
  view.sheet.paragraph(words, 0,
                       report.outcome == Outcome::done     ? Tone::good
                       : report.outcome == Outcome::failed ? Tone::bad
                                                           : Tone::warning);
}

void add_next_step(View& view) {
  // A failure has its own next step, which is printed on standard error.
  if (view.report.failure) return;
  const std::string_view step = next_step(view.report, view.totals);
  if (step.empty()) return;
  view.sheet.gap();
  view.sheet.paragraph(fmt::format("Next: {}", step));
}

}  // namespace pgpvac::report
