#include "run/order.hpp"

#include "base/urgency.hpp"
#include "run/estimate.hpp"
#include "run/reclaimable.hpp"
#include "run/unfinished_rewrite.hpp"

namespace pgpvac {

std::vector<catalog::TableRef> by_benefit(RunContext& context, cluster::Cluster& cluster,
                                          std::vector<catalog::TableRef> tables) {
  constexpr std::uint32_t kPagesForRanking = 1024;
  if (tables.size() < 2) return tables;
  const estimate::Effort effort{kPagesForRanking, context.jobs()};
  workers::ProblemLog unheard;  // the run itself meets the same
  const vacuum::Plan plan = vacuum::make_plan(cluster, tables, context.settings.vacuum, unheard);
  std::vector<TableReport> reports =
      sample_vacuum(cluster, plan, {}, effort, context.runtime, unheard).result.tables;

  rewrite::Request request = rewrite_request(context, cluster, tables);
  request.dry_run = true;
  request.measure_by_sample = [&](rewrite::Means& means, std::span<rewrite::TableJob* const> jobs) {
    sample_rewrite(means, jobs, effort);
  };
  add_reclaimable_bytes(context, cluster, request, tables, reports);

  std::vector<catalog::TableRef> ranked;
  ranked.reserve(tables.size());
  for (const TableReport* report : worst_first(reports))
    ranked.push_back(tables[report - reports.data()]);
  return ranked;
}

}  // namespace pgpvac
