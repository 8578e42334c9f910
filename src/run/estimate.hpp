// --estimate. It is a dry run with three steps exchanged: the cluster is opened in any state and
// without a lock, a sample stands in for each pass over the tables, and the time comes from a
// model. All else is the dry run's own code, so the two refuse the same things and report alike.
#pragma once

#include <memory>

#include "commit/policy.hpp"
#include "modes/estimate/sample.hpp"
#include "modes/rewrite/means.hpp"
#include "modes/vacuum/plan.hpp"
#include "run/context.hpp"

namespace pgpvac {

// estimate_opening.cpp

// Refuses only what would still be in the way after a clean stop, a recovery or a promotion.
std::unique_ptr<cluster::Cluster> open_for_estimate(RunContext& context);
// Reads the catalogs, and returns the selected tables that the real run would find work in.
std::vector<catalog::TableRef> select_for_estimate(RunContext& context, cluster::Cluster& cluster);
// Whether a server or another run has started on a directory that was opened as shut down.
bool was_disturbed(const RunContext& context);

// estimate_vacuum.cpp

struct SampledVacuum {
  vacuum::Result result;
  estimate::ImageBytes wal;
  std::map<TableKey, double> cached_shares;
};
// `rewritten` are the tables that an earlier stage has taken, whose new ages count too.
SampledVacuum sample_vacuum(const cluster::Cluster& cluster, const vacuum::Plan& plan,
                            std::span<const TableReport> rewritten, const estimate::Effort& effort,
                            const workers::Runtime& runtime, workers::ProblemLog& problems);
// In place of a session. It enters the result in the ledger, and returns the bytes of WAL.
std::uint64_t estimate_vacuum(RunContext& context, const cluster::Cluster& cluster,
                              const vacuum::Plan& plan, const commit::Policy& policy,
                              workers::ProblemLog& problems);

// estimate_rewrite.cpp

// Gives the jobs their outcomes, and returns what it has seen of each heap.
std::map<TableKey, SampledTable> sample_rewrite(rewrite::Means& means,
                                                std::span<rewrite::TableJob* const> jobs,
                                                const estimate::Effort& effort);
// For rewrite::Request::measure_by_sample.
void estimate_rewrite(RunContext& context, rewrite::Means& means,
                      std::span<rewrite::TableJob* const> jobs);

// estimate_work.cpp

// For one pass of an estimate over that many tables.
estimate::Effort effort_for(const RunContext& context, std::size_t tables);

// What the real run does beside writing, going by the tables in the ledger.
struct Work {
  double computing_seconds = 0;
  double delayed_seconds = 0;  // the least that --cost-delay makes the whole run take
  std::uint64_t uncached_bytes = 0;
};
Work estimated_work(const RunContext& context);

}  // namespace pgpvac
