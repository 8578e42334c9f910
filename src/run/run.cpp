#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/data_directory.hpp"
#include "datadir/occupancy.hpp"
#include "run/context.hpp"
#include "run/estimate.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "run/salvage.hpp"
#include "run/time_limit.hpp"
#include "workers/pool.hpp"

namespace pgpvac {
namespace {

// An estimate takes the flags of the real run, and acts on none of them.
Options as_carried_out(Options options) {
  if (!options.estimate) return options;
  options.dry_run = true;
  options.salvage_directory.clear();
  return options;
}

void start_estimate(RunContext& context) {
  try {
    datadir::become_owner(context.root, true);
  } catch (const Error& error) {
    context.refuse(error);
  }
  fit_into_limits(context);
  run_estimate(context);
}

// `options` are the context's, which may have to be completed.
void dispatch(RunContext& context, Options& options) {
  const bool writes = context.settings.writes;
  context.runtime.allowance.grant_jobs(
      options.jobs.value_or(std::min(workers::usable_cpus(), kMaxJobs)));
  if (!options.heap_file.empty()) return run_on_lone_file(context);
  context.ledger.data_directory = context.root = datadir::locate(options.data_directory);
  // A configuration folder was given, and its settings count as they would for the server.
  if (const std::string given = canonical_path(options.data_directory);
      given != context.root && options.config_file.empty()) {
    options.config_file = given + "/postgresql.conf";
  }
  if (options.estimate) return start_estimate(context);
  datadir::become_owner(context.root, writes);
  const datadir::ToolLock lock(context.root, writes);
  context.tool_lock = lock.descriptor();
  if (const std::optional<Error> doubt = datadir::refusal_unless_lock_is_stale(context.root)) {
    if (options.mode != Mode::check && options.mode != Mode::export_rows) context.refuse(*doubt);
    context.note(
        fmt::format("This run {}. If one is, its changes may look like damage. A run that writes "
                    "is refused. {}",
                    doubt->failure().cause, doubt->failure().next_step));
  }
  fit_into_limits(context);
  switch (options.mode) {
    case Mode::vacuum:
      if (options.dry_run && !options.salvage_directory.empty() &&
          salvage_if_unfit_for_vacuum(context))
        return;
      return options.full ? run_full(context) : run_vacuum(context);
    case Mode::undo:
      return run_undo(context);
    case Mode::check:
      return run_check(context);
    case Mode::repair:
      return run_repair(context);
    case Mode::export_rows:
      return run_export(context);
    case Mode::recover:
      return run_recover(context);
  }
}

}  // namespace

Report run(const Options& options, const ProgressCallback& on_progress,
           const DiskWrapper& wrap_disk) {
  Ledger ledger{.data_directory = options.data_directory};
  Options completed = as_carried_out(options);
  try {
    const workers::Requests requests(options.estimate ? std::nullopt : options.time_limit);
    Settings settings = resolve_settings(options);
    RunContext context{
        completed, settings, wrap_disk, ledger,
        workers::Runtime{requests, on_progress,
                         workers::Allowance(options.memory_bytes, ledger.notes),
                         options.chunk_blocks, options.cost_delay_ms, options.cost_limit}};
    if (options.estimate)
      settings.rewrite.measure_by_sample = std::bind_front(estimate_rewrite, std::ref(context));
    try {
      dispatch(context, completed);
    } catch (const workers::Stopped&) {
      ledger.stopped_early = true;
    } catch (const std::exception& error) {
      if (!ledger.failure) ledger.failure = describe(error);  // a dry run's first refusal stays
    }
    explain_time_limit(context);
    ledger.jobs = context.jobs();
    ledger.logged = context.problems.findings();
    ledger.seconds = context.seconds();
  } catch (const std::exception& error) {
    ledger.failure = describe(error);
  }
  return build_report(completed, std::move(ledger));
}

Report run(const Options& options, const ProgressCallback& on_progress) {
  return run(options, on_progress, {});
}

void request_stop() noexcept {
  workers::Requests::stop();
}

void request_failsafe() noexcept {
  workers::Requests::failsafe();
}

}  // namespace pgpvac
