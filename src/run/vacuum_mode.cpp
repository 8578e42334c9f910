#include <algorithm>

#include "modes/vacuum/vacuum.hpp"
#include "run/admission.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/salvage_step.hpp"
#include "run/space.hpp"
#include "run/wal_notes.hpp"
#include "run/write_access.hpp"

namespace pgpvac {
namespace {

// No more workers than the tables' parallel_workers can keep busy.
unsigned useful_jobs(const vacuum::Plan& plan, unsigned jobs) {
  unsigned useful = 0;
  for (const vacuum::TableJob& job : plan.tables) {
    useful = std::min(jobs, useful + job.settings.most_workers);
  }
  return useful > 0 ? useful : jobs;
}

}  // namespace

void run_vacuum(RunContext& context) {
  const Options& options = context.options;
  Report& report = context.report;
  const auto configuration = datadir::Configuration::load(context.root, options.config_file);
  const datadir::DataDirectory directory = admit(context, configuration);
  mvcc::Transactions transactions = read_transactions(directory, configuration);
  const std::vector<catalog::Database> databases =
      read_catalogs(context, {directory, transactions});
  const std::vector<catalog::TableRef> tables = catalog::select_tables(
      databases, {options.selection, options.process_main, options.process_toast}, transactions);

  const vacuum::Subject subject{directory, configuration, transactions, databases,
                                context.problems};
  const vacuum::Plan plan = vacuum::make_plan(subject, tables, options, report.jobs);
  report.jobs = useful_jobs(plan, report.jobs);
  commit::Policy policy = choose_policy(context, directory, configuration, transactions);
  policy.has_unlogged = !std::ranges::all_of(plan.tables, &vacuum::TableJob::logged);
  const auto most = [&](Bound bound) { return most_footprint(subject, plan, bound); };
  const auto choice = options.force ? IfItMayNotFit::stop_in_time : IfItMayNotFit::refuse;
  require_permissions(context, subject, plan);
  fit_into_space(context, directory, most, choice, policy);
  require_file_sizes(context, directory, most, policy);

  WriteAccess access(context, directory);
  SalvageStep salvage;
  if (!options.salvage_directory.empty()) {
    if (!salvage.run(context, subject, plan)) return;
    fit_into_space(context, directory, most, choice, policy);  // the export may have taken some
  }
  access.in_session(policy, [&](commit::Session& session, const std::function<void()>& begin) {
    if (vacuum::vacuum(subject, options, plan, session, begin, context.requests,
                       context.on_progress, report))
      report.outcome = Outcome::stopped;
  });
  salvage.add_counts(plan, report);
  add_wal_notes(report, directory, configuration, policy);
  if (options.dry_run)
    report_needs(context, directory, counted_footprint(subject, plan, report), policy);
}

}  // namespace pgpvac
