#include "base/limits.hpp"
#include "modes/repair/repair.hpp"
#include "run/admission.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/space.hpp"
#include "run/survey.hpp"
#include "run/wal_notes.hpp"
#include "run/write_access.hpp"
#include "workers/allowance.hpp"

namespace pgpvac {
namespace {

bool has_unlogged(const check::Plan& plan) {
  return std::ranges::any_of(plan.tables, [](const check::Table& table) {
    return table.heap.relation->persistence == catalog::Persistence::unlogged;
  });
}

}  // namespace

void run_repair(RunContext& context) {
  const Options& options = context.options;
  Report& report = context.report;
  const auto configuration = datadir::Configuration::load(context.root, options.config_file);
  const datadir::DataDirectory directory = admit(context, configuration);
  mvcc::Transactions transactions = read_transactions(directory, configuration);
  // A refusal should not wait for the search.
  commit::Policy policy = choose_policy(context, directory, configuration, transactions);

  Survey survey(context, directory, transactions, std::nullopt);
  survey.report();
  const std::vector<Problem> mendable = survey.mendable();
  const bool has_work =
      options.discard_damaged ? !mendable.empty() : survey.can_mend_without_loss();
  if (!survey.finished() || !has_work) {
    std::ranges::copy(mendable, std::back_inserter(report.problems));
    if (!options.dry_run)
      report.notes.emplace_back("Nothing was changed, so there is no undo file.");
    return;
  }

  policy.has_unlogged = has_unlogged(survey.plan());
  const auto most = [&](Bound) { return most_footprint(survey.subject(), survey.plan()); };
  require_permissions(context, directory, most(Bound::rough));
  // A repair seldom writes more than a few pages, so the most that it may write is no reason to
  // refuse it.
  fit_into_space(context, directory, most, IfItMayNotFit::stop_in_time, policy);
  require_file_sizes(context, directory, most, policy);

  workers::ProblemLog known;  // the damaged tables are searched again, one batch at a time
  WriteAccess access(context, directory);
  access.in_session(policy, [&](commit::Session& session, const std::function<void()>& begin) {
    workers::fit_tree_memory(options.memory_bytes, kWorkingMemoryBytes, report);
    begin();
    if (!repair::repair(survey.run(known, known), mendable, session, context.problems, report))
      report.outcome = Outcome::stopped;
  });
  add_wal_notes(report, directory, configuration, policy);
  if (options.dry_run) {
    report_needs(context, directory, counted_footprint(survey.subject(), survey.plan(), report),
                 policy);
  }
}

}  // namespace pgpvac
