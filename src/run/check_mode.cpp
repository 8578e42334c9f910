#include <fmt/core.h>

#include "base/error.hpp"
#include "check/check.hpp"
#include "commit/wal_folder.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"

namespace pgpvac {
namespace {

void add_notes_on_wal(Report& report, const datadir::DataDirectory& directory,
                      std::optional<Lsn> unreplayed_from) {
  if (unreplayed_from) {
    report.notes.push_back(fmt::format(
        "This is a crashed copy, a backup or a standby. Unreplayed WAL, from {} on, may explain "
        "some findings, and pages changed since then were checked only by themselves. Recover a "
        "copy for a full check.",
        to_string(*unreplayed_from)));
    return;
  }
  try {
    commit::WalFolder(directory).read_from_checkpoint();
  } catch (const Error& error) {
    report.notes.push_back(fmt::format("The server cannot start from this WAL: {}.", error.what()));
  }
}

// Whatever of the catalogs can be read.
std::vector<catalog::Database> read_catalogs(RunContext& context,
                                             const datadir::DataDirectory& directory,
                                             bool unreplayed) {
  const auto ignore = [](const Damage&) {};
  mvcc::Transactions transactions(directory, 0, ignore);
  if (unreplayed) transactions.look_past_checkpoint();
  const auto report = [&](const Damage& damage) {
    context.problems.add("", "",
                         {ProblemCode::catalog, damage.what(), damage.offset(), damage.block()});
  };
  try {
    catalog::read_databases({directory, transactions, ignore});
  } catch (const Damage& damage) {
    report({damage.code(), fmt::format("no database can be checked: {}", damage.what())});
    return {};
  }
  return read_catalogs(context, {directory, transactions, report});
}

}  // namespace

// It needs neither the configuration nor the WAL.
void run_check(RunContext& context) {
  Report& report = context.report;
  const datadir::DataDirectory directory(context.root);
  report.major = directory.version().major;
  const std::optional<Lsn> unreplayed_from = check::find_unreplayed_wal(directory);
  add_notes_on_wal(report, directory, unreplayed_from);
  mvcc::Transactions transactions(
      directory, 0, [&](const Damage& damage) { context.problems.add("", "", damage); });
  const std::vector<catalog::Database> databases =
      read_catalogs(context, directory, unreplayed_from.has_value());
  const check::Subject subject{directory, transactions, databases, unreplayed_from};
  if (const auto damage = check::check_commit_log_end(subject))
    context.problems.add("", "", *damage);
  report.ages = unchanged_ages(directory);
  if (databases.empty()) return;

  const check::Plan plan = check::make_plan(subject, context.options, context.problems);
  report.seconds_opening = context.seconds();
  if (!check::check_all({subject, plan, context.options, report.jobs, context.requests,
                         context.on_progress, context.problems, context.problems})) {
    report.outcome = Outcome::stopped;
  }
  report.tables = check::table_reports(subject, plan);
}

}  // namespace pgpvac
