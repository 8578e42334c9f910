#include <fmt/format.h>

#include "modes/rewrite/reports.hpp"
#include "modes/rewrite/schedule.hpp"
#include "run/forecast.hpp"
#include "run/modes.hpp"
#include "run/protection.hpp"
#include "run/salvage.hpp"
#include "run/unfinished_rewrite.hpp"
#include "run/vacuum_stage.hpp"
#include "run/wal_notes.hpp"

namespace pgpvac {
namespace {

// For a dry run: measures the rewrite that --full would add to it. Its problems are not this run's.
// It comes last, so that the forecast does not count its time.
void add_reclaimable_bytes(RunContext& context, cluster::Cluster& cluster,
                           std::span<const catalog::TableRef> tables,
                           std::span<TableReport> reports) {
  workers::ProblemLog unheard;
  rewrite::Means means(cluster, rewrite_request(context, cluster, tables), context.runtime,
                       unheard);
  std::map<TableKey, std::uint64_t> saved;
  try {
    rewrite::Schedule schedule(means, tables);
    for (const rewrite::TableJob* job : schedule.waiting()) {
      for (std::size_t i = 0; i < job->parts.size(); ++i) {
        if (job->parts[i].is_heap())
          saved[{job->database->name, job->parts[i].relation->oid.value}] = bytes_saved(*job, i);
      }
    }
  } catch (const Error& error) {
    context.note(fmt::format("What --full would give back is not known: {}.", error.what()));
  }
  for (TableReport& report : reports) {
    if (const auto found = saved.find({report.database, report.oid}); found != saved.end())
      report.bytes_reclaimable = found->second;
  }
}

}  // namespace

void run_vacuum(RunContext& context) {
  const auto cluster = open_after_any_rewrite(context);
  const std::vector<catalog::TableRef> tables = select_unfinished_tables(context, *cluster);
  VacuumStage stage(context, *cluster, tables, choose_policy(context, *cluster), context.problems);
  stage.drop_idle_jobs();
  const auto choice = context.options.force ? IfItMayNotFit::stop_in_time : IfItMayNotFit::refuse;
  stage.require_room(choice);

  WriteAccess access(context, cluster->directory);
  if (!context.options.salvage_directory.empty()) {
    salvage(context, *cluster, stage.tables());
    stage.require_room(choice);
  }
  const std::uint64_t wal_bytes = stage.run(access);
  context.note(notes_on_wal(*cluster, stage.policy(), wal_bytes));
  if (!context.options.dry_run || !context.ledger.vacuum) return;
  vacuum::Result& result = *context.ledger.vacuum;
  forecast(context, cluster->directory, std::move(result.written), wal_bytes, stage.policy());
  add_reclaimable_bytes(context, *cluster, tables, result.tables);
}

}  // namespace pgpvac
