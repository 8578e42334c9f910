#include "run/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/data_directory.hpp"
#include "datadir/occupancy.hpp"
#include "run/context.hpp"
#include "run/limits.hpp"
#include "run/modes.hpp"
#include "workers/pool.hpp"

namespace pgpvac {
namespace {

// The command line checks these too, but a program that calls the library may not.
void require_possible(const Options& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw Error(rule, "", "Correct the options.");
  };
  require(!options.data_directory.empty(), "no data directory is given");
  require(options.jobs.value_or(1) >= 1 && options.jobs.value_or(1) <= kMaxJobs,
          "jobs must be from 1 to 256");
  require(options.memory_bytes >= kMinMemoryBytes && options.memory_bytes <= kMaxMemoryBytes,
          "memory must be from 64kB to 32GB");
  require(options.chunk_blocks > 0, "a chunk must have at least one block");
  require(options.cost_delay_ms >= 0 && options.cost_limit.value_or(1) > 0,
          "the cost delay or limit is out of range");
  const double rate = options.eager_freeze_failure_rate.value_or(0);
  require(rate >= 0 && rate <= 1, "the eager-freeze failure rate must be from 0 to 1");
  require(options.mode == Mode::vacuum || options.mode == Mode::check || options.dry_run ||
              !options.undo_file.empty(),
          "a repair and an undo need an undo file");
  require(options.undo_file.empty() || !(options.recover || options.promote),
          "the server's recovery cannot be undone, so it takes no undo file");
  require(options.mode == Mode::vacuum || options.salvage_directory.empty(),
          "only a vacuum salvages rows");
}

// `options` are the context's.
void dispatch(RunContext& context, Options& options) {
  require_possible(options);
  const bool writes = !options.dry_run && options.mode != Mode::check;
  context.report.data_directory = context.root = datadir::locate(options.data_directory);
  // A configuration folder was given, and its settings count as they would for the server.
  if (const std::string given = canonical_path(options.data_directory);
      given != context.root && options.config_file.empty()) {
    options.config_file = given + "/postgresql.conf";
  }
  datadir::become_owner(context.root, writes);
  const datadir::ToolLock lock(context.root, writes);
  context.tool_lock = lock.descriptor();
  if (const std::optional<Error> doubt = datadir::doubt_about_lock(context.root)) {
    if (options.mode != Mode::check) context.refuse(*doubt);
    context.report.notes.push_back(
        fmt::format("This run {}. If one is, its changes may look like damage. A run that writes "
                    "is refused. {}",
                    doubt->failure().cause, doubt->failure().next_step));
  }
  context.report.jobs = options.jobs.value_or(std::min(workers::usable_cpus(), kMaxJobs));
  fit_into_limits(context);
  switch (options.mode) {
    case Mode::vacuum:
      return run_vacuum(context);
    case Mode::undo:
      return run_undo(context);
    case Mode::check:
      return run_check(context);
    case Mode::repair:
      return run_repair(context);
  }
}

}  // namespace

Report run(const Options& options, const ProgressCallback& on_progress,
           const DiskWrapper& wrap_disk) {
  Report report{
      .mode = options.mode, .dry_run = options.dry_run, .data_directory = options.data_directory};
  bool has_written = false;
  try {
    const workers::Requests requests(options.time_limit);
    Options completed = options;
    RunContext context{completed, on_progress, wrap_disk, report, requests};
    try {
      dispatch(context, completed);
    } catch (const workers::Stopped&) {
      report.outcome = Outcome::stopped;
    } catch (const std::exception& error) {
      if (!report.failure) report.failure = describe(error);  // a dry run's first refusal stays
    }
    has_written = context.has_written;
    const std::vector<Problem> logged = context.problems.problems();
    report.problems.insert(report.problems.end(), logged.begin(), logged.end());
    report.seconds = context.seconds();
  } catch (const std::exception& error) {
    report.failure = describe(error);
  }
  if (report.failure) {
    report.outcome = has_written ? Outcome::failed : Outcome::refused;
  } else if (report.outcome == Outcome::done &&
             std::any_of(report.problems.begin(), report.problems.end(),
                         [](const Problem& problem) { return !problem.repaired; })) {
    report.outcome = Outcome::partial;
  }
  return report;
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
