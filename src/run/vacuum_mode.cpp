#include <algorithm>

#include "catalog_writer/in_place.hpp"
#include "cluster/catalogs.hpp"
#include "modes/export/salvage.hpp"
#include "modes/vacuum/footprint.hpp"
#include "modes/vacuum/vacuum.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/opening.hpp"
#include "run/permissions.hpp"
#include "run/protection.hpp"
#include "run/space.hpp"
#include "run/wal_notes.hpp"
#include "run/write_access.hpp"

namespace pgpvac {
namespace {

using cluster::Cluster;

vacuum::Plan make_plan(RunContext& context, Cluster& cluster) {
  const catalog::Scope& scope = context.settings.scope;
  read_catalogs(cluster, scope.selection, context.problems);
  note_selection(context, cluster);
  return vacuum::make_plan(cluster,
                           catalog::select_tables(cluster.databases, scope, cluster.transactions),
                           context.settings.vacuum, context.problems);
}

// --salvage: exports the dead rows before the vacuum removes them.
row_export::Result salvage(RunContext& context, const Cluster& cluster, const vacuum::Plan& plan) {
  const Options& options = context.options;
  // A refusal after the export would leave files in the way of the next try.
  if (!options.undo_file.empty() && !options.dry_run)
    commit::vet_new_undo_file(cluster.directory, options.undo_file);
  std::vector<catalog::TableRef> vacuumed;
  for (const vacuum::TableJob& job : plan.tables) {
    if (!job.skipped) vacuumed.push_back({job.database, job.relation});
  }
  try {
    return row_export::export_dead_rows(
        cluster, row_export::tables_at_risk(vacuumed, context.settings.scope.selection),
        options.salvage_directory, context.runtime, context.problems);
  } catch (const workers::Stopped&) {
    context.note("The export was not complete, so it was removed. Nothing changed.");
    throw;
  }
}

}  // namespace

void run_vacuum(RunContext& context) {
  const auto cluster = open_strictly(context);
  const datadir::DataDirectory& directory = cluster->directory;
  const vacuum::Plan plan = make_plan(context, *cluster);
  context.runtime.allowance.drop_idle_jobs(plan.useful_jobs(context.jobs()));

  commit::Policy policy = choose_policy(context, *cluster);
  policy.has_unlogged = !std::ranges::all_of(plan.tables, &vacuum::TableJob::logged);
  const auto most = [&](commit::Bound bound) { return most_footprint(*cluster, plan, bound); };
  const auto choice = context.options.force ? IfItMayNotFit::stop_in_time : IfItMayNotFit::refuse;
  if (plan.write_error) context.refuse(*plan.write_error);
  require_permissions(context, directory,
                      catalog_writer::edited_catalogs(cluster->source(), cluster->databases));
  fit_into_space(context, directory, most, choice, policy);
  require_file_sizes(context, directory, most, policy);

  WriteAccess access(context, directory);
  row_export::Result salvaged;
  if (!context.options.salvage_directory.empty()) {
    salvaged = salvage(context, *cluster, plan);
    context.note(salvaged.notes);
    fit_into_space(context, directory, most, choice, policy);  // the export may have taken some
  }
  commit::Footprint written;
  const std::uint64_t wal_bytes =
      access.in_session(policy, [&](commit::Session& session, const std::function<void()>& begin) {
        vacuum::Result result =
            vacuum::vacuum(*cluster, plan, context.runtime, session, begin, context.problems);
        for (const vacuum::TableJob& job : plan.tables)
          result.tables[job.number].tuples_salvaged = salvaged.rows_of(*job.relation);
        written = std::move(result.written);
        context.ledger.vacuum = std::move(result);
      });
  context.note(notes_on_wal(*cluster, policy, wal_bytes));
  if (context.options.dry_run) forecast(context, directory, std::move(written), wal_bytes, policy);
}

}  // namespace pgpvac
