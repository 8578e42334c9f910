#include "run/ledger.hpp"

#include <fmt/core.h>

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

template <typename T>
void move_onto(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

// The tables come in the order in which they were done.
void add_vacuum_and_rewrite(Ledger& ledger, Report& report) {
  report.tables = std::move(ledger.finished_first);
  report.ages = ledger.ages.value_or(ClusterAges{});
  if (ledger.rewrite) {
    move_onto(ledger.rewrite->tables, report.tables);
    move_onto(ledger.rewrite->notes, report.notes);
    report.seconds_delayed = ledger.rewrite->seconds_delayed;
  }
  if (ledger.vacuum) {
    vacuum::Result& result = *ledger.vacuum;
    move_onto(result.tables, report.tables);
    // After --full, what is left inside the files is what it has not found worth a rewrite.
    if (!ledger.rewrite) move_onto(result.notes, report.notes);
    report.blockers = std::move(result.blockers);
    if (!ledger.ages) report.ages = result.ages;
    report.ages.xid_after = result.ages.xid_after;
    report.ages.mxid_after = result.ages.mxid_after;
    report.seconds_delayed += result.seconds_delayed;
    report.seconds_finishing += result.seconds_finishing;
  }
  if (ledger.blockers) report.blockers = std::move(*ledger.blockers);
}

// A salvage adds its counts to the tables of the vacuum or the repair that follows it.
void add_export(row_export::Result& result, bool is_all, Report& report) {
  report.export_directory = std::move(result.folder);
  report.export_scripts = std::move(result.scripts);
  if (is_all) {
    report.tables = std::move(result.tables);
    report.dry_run |= report.mode == Mode::vacuum;  // the salvage of a lone file needs no such flag
    return;
  }
  std::map<TableKey, const TableReport*> salvaged;
  for (const TableReport& table : result.tables) salvaged[{table.database, table.oid}] = &table;
  for (TableReport& table : report.tables) {
    const auto found = salvaged.find({table.database, table.oid});
    if (found == salvaged.end()) continue;
    for (const auto counter :
         {&TableReport::tuples_salvaged, &TableReport::tuples_guessed, &TableReport::tuples_lost,
          &TableReport::pages_lost, &TableReport::tuples_pruned, &TableReport::tuples_recovered,
          &TableReport::bytes_exported}) {
      table.*counter = found->second->*counter;
    }
  }
}

Outcome outcome_of(const Ledger& ledger, std::span<const Problem> problems) {
  if (ledger.failure) return ledger.has_written ? Outcome::failed : Outcome::refused;
  if (ledger.stopped()) return Outcome::stopped;
  return std::ranges::all_of(problems, &Problem::repaired) ? Outcome::done : Outcome::partial;
}

// Advice names two folders as all later majors do. It may hold users' names too, so it is added to,
// and nothing in it is replaced.
void add_old_folder_names(const Version& version, std::string& advice) {
  const Version& newest = supported_versions().back();
  for (const auto folder : {&Version::wal_folder, &Version::commit_log_folder}) {
    const std::string_view usual = (newest.*folder)();
    if (usual != (version.*folder)() && advice.find(usual) != std::string::npos)
      advice.insert(
          0, fmt::format("In {}, {} is named {}. ", version.name, usual, (version.*folder)()));
  }
}

void add_major(const Version& version, Report& report) {
  report.major = version.major;
  report.major_name = version.name;
  report.full_is_possible = version.can_be_rewritten();
  if (report.failure) add_old_folder_names(version, report.failure->next_step);
  for (Problem& problem : report.problems) add_old_folder_names(version, problem.advice);
}

}  // namespace

Report build_report(const Options& options, Ledger ledger) {
  Report report{.mode = options.mode,
                .dry_run = options.dry_run,
                .failure = ledger.failure,
                .data_directory = std::move(ledger.data_directory),
                .jobs = ledger.jobs,
                .notes = std::move(ledger.notes),
                .wal_bytes = ledger.wal_bytes,
                .estimated_seconds = ledger.forecast.seconds,
                .seconds = ledger.seconds,
                .seconds_opening = ledger.seconds_opening,
                .seconds_finishing = ledger.seconds_shutting_down,
                .disks = std::move(ledger.forecast.disks),
                .full = options.full && options.mode == Mode::vacuum,
                .orphans = std::move(ledger.orphans),
                .estimate = options.estimate && options.mode == Mode::vacuum,
                .follow_ups = std::move(ledger.follow_ups),
                .time_limit_needed_seconds = ledger.time_limit_needed_seconds};
  for (const DiskSpace& disk : report.disks) report.space_needed_bytes += disk.needed_bytes;

  add_vacuum_and_rewrite(ledger, report);
  if (ledger.check) {
    report.tables = std::move(ledger.repair ? ledger.repair->tables : ledger.check->tables);
    report.ages = ledger.check->ages;
    add_problems(ledger.check->lasting, ledger.taken_back, report);
    // A repair says by itself what has become of the mendable damage.
    add_problems(ledger.repair ? ledger.repair->losses : ledger.check->mendable, ledger.taken_back,
                 report);
  }
  if (ledger.exported) add_export(*ledger.exported, ledger.only_exported, report);
  add_problems(ledger.logged, ledger.taken_back, report);
  for (Orphan& orphan : report.orphans) orphan.removed &= !ledger.taken_back;
  if (ledger.taken_back) report.tables.clear();  // their counts no longer hold
  if (ledger.version != nullptr) add_major(*ledger.version, report);
  report.outcome = outcome_of(ledger, report.problems);
  return report;
}

}  // namespace pgpvac
