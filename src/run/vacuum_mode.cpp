#include "run/forecast.hpp"
#include "run/handover.hpp"
#include "run/modes.hpp"
#include "run/protection.hpp"
#include "run/reclaimable.hpp"
#include "run/salvage.hpp"
#include "run/unfinished_rewrite.hpp"
#include "run/vacuum_stage.hpp"
#include "run/wal_notes.hpp"

namespace pgpvac {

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
  hand_over(context, *cluster, access);
  context.note(notes_on_wal(*cluster, stage.policy(), wal_bytes));
  if (!context.options.dry_run || !context.ledger.vacuum) return;
  vacuum::Result& result = *context.ledger.vacuum;
  forecast(context, cluster->directory, std::move(result.written), wal_bytes, stage.policy());
  // It comes last, so that the forecast does not count its time.
  add_reclaimable_bytes(context, *cluster, rewrite_request(context, *cluster, tables), tables,
                        result.tables);
}

}  // namespace pgpvac
