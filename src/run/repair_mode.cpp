#include "repair/repair.hpp"
#include "run/admission.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/protection.hpp"
#include "run/survey.hpp"
#include "run/write_access.hpp"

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
  workers::ProblemLog known;  // the damaged tables are searched again, one batch at a time
  WriteAccess access(context, directory);
  access.in_session(policy, [&](commit::Session& session) {
    if (!repair::repair(survey.run(known, known), mendable, session, context.problems, report))
      report.outcome = Outcome::stopped;
  });
}

}  // namespace pgpvac
