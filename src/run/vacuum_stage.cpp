#include "run/vacuum_stage.hpp"

#include <algorithm>

#include "catalog_writer/in_place.hpp"
#include "cluster/catalogs.hpp"
#include "modes/vacuum/footprint.hpp"
#include "modes/vacuum/vacuum.hpp"
#include "run/estimate.hpp"
#include "run/limits.hpp"
#include "run/opening.hpp"
#include "run/order.hpp"
#include "run/permissions.hpp"

namespace pgpvac {
namespace {

std::vector<catalog::TableRef> select_by_age(RunContext& context, cluster::Cluster& cluster) {
  const catalog::Scope& scope = context.settings.scope;
  read_catalogs(cluster, scope.selection, context.problems);
  note_selection(context, cluster);
  return catalog::select_tables(cluster.databases, scope, cluster.transactions);
}

}  // namespace

VacuumStage::VacuumStage(RunContext& context, const cluster::Cluster& cluster,
                         std::span<const catalog::TableRef> tables, commit::Policy policy,
                         workers::ProblemLog& problems)
    : context_(context),
      cluster_(cluster),
      plan_(vacuum::make_plan(cluster, tables, context.settings.vacuum, problems)),
      policy_(std::move(policy)),
      problems_(problems) {
  policy_.has_unlogged = !std::ranges::all_of(plan_.tables, &vacuum::TableJob::logged);
  policy_.workers = context.jobs();
  // A stop must first complete the shadows, which can take longer than a time limit allows for.
  policy_.allows_shadows = !context.options.time_limit;
}

std::vector<catalog::TableRef> VacuumStage::tables() const {
  std::vector<catalog::TableRef> vacuumed;
  for (const vacuum::TableJob& job : plan_.tables) {
    if (!job.skipped) vacuumed.push_back({job.database, job.relation});
  }
  return vacuumed;
}

void VacuumStage::drop_idle_jobs() {
  context_.runtime.allowance.drop_idle_jobs(plan_.useful_jobs(context_.jobs()));
  policy_.workers = context_.jobs();
}

void VacuumStage::require_room(IfItMayNotFit choice) {
  const auto most = [&](commit::Bound bound) { return most_footprint(cluster_, plan_, bound); };
  if (plan_.write_error) context_.refuse(*plan_.write_error);
  require_permissions(context_, cluster_.directory,
                      catalog_writer::edited_catalogs(cluster_.source(), cluster_.databases));
  fit_into_space(context_, cluster_.directory, most, choice, policy_);
  require_file_sizes(context_, cluster_.directory, most, policy_);
}

std::uint64_t VacuumStage::run(WriteAccess& access) {
  if (context_.options.estimate)
    return estimate_vacuum(context_, cluster_, plan_, policy_, problems_);
  return access.in_session(cluster_.directory, policy_,
                           [&](commit::Session& session, const std::function<void()>& begin) {
                             context_.ledger.vacuum = vacuum::vacuum(
                                 cluster_, plan_, context_.runtime, session, begin, problems_);
                           });
}

std::vector<catalog::TableRef> read_selection(RunContext& context, cluster::Cluster& cluster) {
  std::vector<catalog::TableRef> tables = context.options.estimate
                                              ? select_for_estimate(context, cluster)
                                              : select_by_age(context, cluster);
  if (context.options.order == Order::age) return tables;
  return by_benefit(context, cluster, std::move(tables));
}

}  // namespace pgpvac
