// What every step of a rewrite works with.
#pragma once

#include <functional>
#include <set>

#include "cluster/cluster.hpp"
#include "modes/rewrite/job.hpp"
#include "modes/rewrite/request.hpp"
#include "workers/problem_log.hpp"
#include "workers/progress.hpp"
#include "workers/runtime.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::rewrite {

// Make it before forking.
struct Means {
  Means(cluster::Cluster& its_cluster, const Request& its_request, workers::Runtime& its_runtime,
        workers::ProblemLog& its_problems);

  cluster::Cluster& cluster;
  const Request request;
  workers::Runtime& runtime;
  workers::ProblemLog& problems;
  workers::Throttle throttle;
  // The files that this session has dropped. Their numbers must not be taken again, as replay of
  // the drop would remove the new files.
  std::set<RelFileLocator> dropped_files;

  // Starts the progress display anew, for these tables.
  void expect(std::span<TableJob* const> jobs);
  void note_finished(std::span<TableJob* const> jobs);
  // `counters->table` is an index into `jobs`.
  void show_progress(std::span<TableJob* const> jobs) const;
  workers::Shared<workers::ProgressCounters> counters;

  // Of the tables at hand, counted like their weight.
  double pages_done() const { return static_cast<double>(counters->table_pages_done); }
  // The leader calls it now and then while the workers run. It may be empty.
  std::function<void()> on_tick;

  // Where memory beyond the allowance goes. A dry run writes nothing to the data directory.
  std::string scratch_folder() const;

 private:
  Progress totals_;
};

}  // namespace pgpvac::rewrite
