#include "run/ledger.hpp"

#include <algorithm>

namespace pgpvac {
namespace {

void add_problems(std::span<const workers::Finding> findings, bool taken_back, Report& report) {
  for (const workers::Finding& finding : findings) {
    report.problems.push_back({.code = std::string(problem_kind(finding.code).name),
                               .database = finding.database,
                               .relation = finding.relation,
                               .block = finding.block,
                               .offset = finding.offset,
                               .message = finding.message,
                               .advice = finding.advice,
                               .count = finding.count,
                               .repaired = finding.repaired && !taken_back,
                               .discarded = finding.discarded && !taken_back});
  }
}

Outcome outcome_of(const Ledger& ledger, std::span<const Problem> problems) {
  if (ledger.failure) return ledger.has_written ? Outcome::failed : Outcome::refused;
  if (ledger.stopped()) return Outcome::stopped;
  return std::ranges::all_of(problems, &Problem::repaired) ? Outcome::done : Outcome::partial;
}

}  // namespace

Report build_report(const Options& options, Ledger ledger) {
  Report report{.mode = options.mode,
                .dry_run = options.dry_run,
                .failure = ledger.failure,
                .data_directory = std::move(ledger.data_directory),
                .major = ledger.major,
                .jobs = ledger.jobs,
                .notes = std::move(ledger.notes),
                .wal_bytes = ledger.wal_bytes,
                .estimated_seconds = ledger.forecast.seconds,
                .seconds = ledger.seconds,
                .seconds_opening = ledger.seconds_opening,
                .seconds_finishing = ledger.seconds_shutting_down,
                .disks = std::move(ledger.forecast.disks)};
  for (const DiskSpace& disk : report.disks) report.space_needed_bytes += disk.needed_bytes;

  if (ledger.vacuum) {
    report.tables = std::move(ledger.vacuum->tables);
    report.blockers = std::move(ledger.vacuum->blockers);
    report.ages = ledger.vacuum->ages;
    report.seconds_delayed = ledger.vacuum->seconds_delayed;
    report.seconds_finishing += ledger.vacuum->seconds_finishing;
  }
  if (ledger.check) {
    report.tables = std::move(ledger.repair ? ledger.repair->tables : ledger.check->tables);
    report.ages = ledger.check->ages;
    add_problems(ledger.check->lasting, ledger.taken_back, report);
    // A repair says by itself what has become of the mendable damage.
    add_problems(ledger.repair ? ledger.repair->losses : ledger.check->mendable, ledger.taken_back,
                 report);
  }
  add_problems(ledger.logged, ledger.taken_back, report);
  if (ledger.taken_back) report.tables.clear();  // their counts no longer hold
  report.outcome = outcome_of(ledger, report.problems);
  return report;
}

}  // namespace pgpvac
