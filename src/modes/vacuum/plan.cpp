#include "modes/vacuum/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/encoding.hpp"
#include "commit/transaction.hpp"
#include "commit/truncate.hpp"
#include "format/maps.hpp"
#include "modes/vacuum/settings_by_database.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Relation;

// Invalid if the tables are in several.
Oid common_database(std::span<const catalog::TableRef> tables) {
  const auto database_of = &catalog::TableRef::database;
  if (tables.empty() ||
      std::ranges::adjacent_find(tables, std::not_equal_to(), database_of) != tables.end())
    return {};
  return tables.front().database->oid;
}

std::size_t count_relations(std::span<const catalog::TableRef> tables) {
  std::size_t count = 0;
  for (const catalog::TableRef ref : tables) count += 1 + ref.table->indexes.size();
  return count;
}

class Planner {
 public:
  Planner(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables,
          const Request& request, workers::ProblemLog& problems)
      : cluster_(cluster),
        request_(request),
        problems_(problems),
        settings_(cluster, problems),
        measurer_(cluster.directory, count_relations(tables)) {
    plan_.tables.reserve(tables.size());
    // All workers share one budget, so a database's own costs count only in a run on it alone.
    plan_.costs = settings_.of(common_database(tables)).costs;
  }

  void add(catalog::TableRef ref) {
    TableJob& job = plan_.tables.emplace_back();
    job.relation = ref.table;
    job.database = ref.database;
    job.number = plan_.tables.size() - 1;
    plan_.only_toast &= ref.table->kind == catalog::Kind::toast;
    try {
      require_unlocked(job);
      measure(job, *ref.database);
      resolve(job);
      for (const Oid index : ref.table->indexes) add_index(job, ref.database->at(index));
    } catch (const Damage& damage) {
      leave_out(job, *ref.database, damage);
      job.skipped = true;
    }
    std::optional<Error> write_error = measurer_.take_write_error();
    if (!job.skipped && !plan_.write_error) plan_.write_error = std::move(write_error);
  }

  Plan take() { return std::move(plan_); }

 private:
  void measure(RelationJob& job, const catalog::Database& database) {
    catalog::require_own_file(database, *job.relation);
    static_cast<storage::RelationFiles&>(job) =
        measurer_.measure(job.relation->locator, job.relation->has_rows());
  }

  // The user is still told how large the relation is.
  void leave_out(RelationJob& job, const catalog::Database& database, const Damage& damage) const {
    problems_.add(database.name, job.relation->qualified_name(), damage);
    const storage::ForkSize size =
        storage::measure_fork(cluster_.directory.fork_path(job.relation->locator, Fork::main));
    if (!size.damage) job.end = size.end;
  }

  const PreparedTransaction* holder(const Relation& relation, LockMode mode) const {
    return cluster_.transactions.lock_holder(relation.locator.database, relation.oid, mode);
  }

  // Such a lock may hide an index that the transaction made, or new files for the table. VACUUM
  // reaches a TOAST table through its owner, and so waits for the owner's lock too.
  void require_unlocked(const TableJob& job) const {
    const PreparedTransaction* blocker = holder(*job.relation, LockMode::share_update_exclusive);
    if (const Relation* owner = job.database->find(job.relation->owner);
        owner != nullptr && blocker == nullptr) {
      blocker = holder(*owner, LockMode::share_update_exclusive);
    }
    for (const Oid index : job.relation->indexes) {
      if (blocker == nullptr) blocker = holder(job.database->at(index), LockMode::share);
    }
    if (blocker == nullptr) return;
    throw Damage(ProblemCode::table_locked,
                 fmt::format("skipped, because prepared transaction \"{}\" holds a lock on it",
                             catalog::Encoding(job.database->encoding).to_utf8(blocker->name)));
  }

  void resolve(TableJob& job) {
    const ControlFile& control = cluster_.control();
    job.in_wal = request_.wal && job.logged();
    const bool is_catalog = catalog::is_catalog(*job.database, *job.relation);
    job.decodable = is_catalog && control.wal_level() == WalLevel::logical;
    job.settings = resolve_settings({job.database, job.relation},
                                    cluster_.cutoffs_of(*job.database, *job.relation), request_,
                                    settings_.of(job.database->oid), cluster_.transactions);
    job.settings.rules.shorten_line_pointer_array =
        cluster_.version().may_shorten_line_pointer_array();
    job.keeps_dead = !job.relation->indexes.empty() &&
                     (job.settings.failsafe || job.settings.index_cleanup == IndexCleanup::off);
    const bool lacks_xid = commit::truncation_needs_xid(control, request_.wal, job.logged()) &&
                           !commit::may_take_xids(control.checkpoint());
    if (job.settings.failsafe || lacks_xid || holder(*job.relation, LockMode::any) != nullptr) {
      job.settings.truncate = false;
    }
  }

  void add_index(TableJob& job, const Relation& relation) {
    IndexJob& index = job.indexes.emplace_back();
    index.relation = &relation;
    index.number = plan_.index_count++;
    try {
      measure(index, *job.database);
      index.method = index::find_access_method(relation.handler);
      index.obstacle = index::obstacle_in(relation.handler, relation.description);
      // Its predicate locks would have to follow an unlinked page, and lie in its state file.
      if (index.method != nullptr && index.method->traits.removes_dead_pages &&
          cluster_.transactions.is_predicate_locked(relation.locator.database, relation.oid))
        index.obstacle = "a prepared serializable transaction has read it";
      if (!index.obstacle.empty()) index.method = nullptr;
      index.foreign = index.method == nullptr;
    } catch (const Damage& damage) {
      leave_out(index, *job.database, damage);
    }
    job.keeps_dead |= index.method == nullptr;
    job.index_blocks.add_fork({index.blocks_to_sweep()});
  }

  const cluster::Cluster& cluster_;
  const Request& request_;
  workers::ProblemLog& problems_;
  SettingsByDatabase settings_;
  storage::RelationMeasurer measurer_;
  Plan plan_;
};

}  // namespace

std::uint64_t RelationJob::map_pages() const {
  if (end.value == 0) return 0;
  return free_space_map::page_count(end) +
         (relation->has_rows() ? visibility_map::page_count(end) : 0);
}

unsigned Plan::useful_jobs(unsigned jobs) const {
  unsigned useful = 0;
  for (const TableJob& job : tables) useful = std::min(jobs, useful + job.settings.most_workers);
  return useful > 0 ? useful : jobs;
}

Costs costs_of(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables) {
  workers::ProblemLog unheard;  // make_plan() reports them
  return SettingsByDatabase(cluster, unheard).of(common_database(tables)).costs;
}

Plan make_plan(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables,
               const Request& request, workers::ProblemLog& problems) {
  if (const auto damage = cluster.transactions.check_log_end()) problems.add("", "", *damage);
  Planner planner(cluster, tables, request, problems);
  for (const catalog::TableRef ref : tables) planner.add(ref);
  return planner.take();
}

}  // namespace pgpvac::vacuum
