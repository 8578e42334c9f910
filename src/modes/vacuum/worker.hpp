// One worker process, and its part in one table.
#pragma once

#include "commit/batcher.hpp"
#include "modes/vacuum/plan.hpp"
#include "modes/vacuum/tally.hpp"
#include "modes/vacuum/workspace.hpp"
#include "storage/fork_reader.hpp"
#include "workers/progress.hpp"
#include "workers/requests.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::vacuum {

// Made by the leader before it forks.
struct Run {
  Run(const Subject& cluster, const Options& run_options, const Plan& run_plan,
      commit::Session& run_session, const workers::Requests& run_requests)
      : subject(cluster),
        options(run_options),
        plan(run_plan),
        session(run_session),
        requests(run_requests),
        throttle(options.cost_delay_ms, plan.costs.limit),
        tables(plan.tables.size()),
        slices(plan.tables.size()),
        indexes(plan.index_count) {}

  const Subject& subject;
  const Options& options;
  const Plan& plan;
  commit::Session& session;
  const workers::Requests& requests;
  workers::Throttle throttle;
  workers::Shared<workers::ProgressCounters> progress;
  workers::SharedArray<TableTally> tables;
  workers::SharedArray<TableSlices> slices;
  workers::SharedArray<IndexTally> indexes;
};

struct Assignment {
  Run& run;
  commit::Batcher& writer;
  FolderShortcut& shortcut;
  const TableJob& job;
  Workspace& space;
  bool active;  // false for a worker beyond the table's parallel_workers: it only attends barriers
  mutable std::optional<storage::ForkReader> index_reader;

  const datadir::DataDirectory& directory() const { return run.subject.directory; }
  bool checksums() const { return directory().control().has_checksums(); }
  Workspace::State& state() const { return *space.state; }
  TableTally& tally() const { return run.tables[job.number]; }
  unsigned active_workers() const { return std::min(space.size, job.settings.most_workers); }
  bool in_failsafe() const { return job.settings.failsafe || run.requests.in_failsafe(); }

  commit::Target target(const catalog::Relation& relation, Fork fork = Fork::main) const {
    return {relation.locator, fork, job.logged()};
  }
  void report(const catalog::Relation& relation, const Damage& damage,
              bool repaired = false) const {
    run.subject.problems.add(job.database->name, relation.qualified_name(), damage, repaired);
  }

  // Valid until it is asked for another index. A small index is so opened once for all its steps.
  storage::ForkReader& reader_of(const IndexJob& index) const {
    if (!index_reader || index_reader->path() != index.path)
      index_reader.emplace(index.path, index.end, &shortcut);
    return *index_reader;
  }

  // Sleeps when the cost budget says so.
  void charge(unsigned cost) const {
    if (!in_failsafe() && run.throttle.charge(cost)) pay();
  }
  // Call it every few hundred pages. Returns whether the run is to stop.
  bool poll() const;
  // Cancels the standby queries that could still see what was there up to `horizon`.
  void log_conflict(Xid horizon) const;

 private:
  void pay() const;
};

}  // namespace pgpvac::vacuum
