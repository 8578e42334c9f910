#include "base/limits.hpp"
#include "modes/repair/footprint.hpp"
#include "modes/repair/repair.hpp"
#include "run/forecast.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/space.hpp"
#include "run/wal_notes.hpp"
#include "run/write_access.hpp"

namespace pgpvac {

void run_repair(RunContext& context) {
  const auto cluster = open_strictly(context);
  const datadir::DataDirectory& directory = cluster->directory;
  // This may refuse, which should not wait for the search.
  commit::Policy policy = choose_policy(context, *cluster);

  const check::Survey survey = search_for_damage(context, *cluster);
  const repair::Request request{context.settings.scope, context.options.discard_damaged};
  if (!repair::has_work(survey.result, request)) {
    if (context.settings.writes) context.note("Nothing was changed, so there is no undo file.");
    return;
  }
  repair::Result& result = context.ledger.repair.emplace(repair::Result{survey.result.tables});

  policy.has_unlogged = !std::ranges::all_of(
      survey.plan.tables, [](const check::Table& table) { return table.heap.logged(); });
  const auto most = [&](commit::Bound) { return repair::most_footprint(*cluster, survey.plan); };
  require_permissions(context, directory, most(commit::Bound::rough));
  // A repair seldom writes more than a few pages, so the most that it may write is no reason to
  // refuse it.
  fit_into_space(context, directory, most, IfItMayNotFit::stop_in_time, policy);
  require_file_sizes(context, directory, most, policy);

  WriteAccess access(context, directory);
  const std::uint64_t wal_bytes =
      access.in_session(cluster->directory, policy,
                        [&](commit::Session& session, const std::function<void()>& begin) {
                          context.runtime.allowance.fit_tree_memory(kWorkingMemoryBytes);
                          begin();
                          repair::repair(*cluster, survey, request, context.runtime, session,
                                         context.problems, result);
                        });
  context.note(notes_on_wal(*cluster, policy, wal_bytes));
  if (context.options.dry_run) {
    forecast(context, directory, repair::counted_footprint(*cluster, survey.plan, result),
             wal_bytes, policy);
  }
}

}  // namespace pgpvac
