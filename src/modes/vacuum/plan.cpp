#include "modes/vacuum/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/encoding.hpp"
#include "commit/truncate.hpp"
#include "modes/vacuum/settings_by_database.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Relation;
using mvcc::LockMode;

void require_measured(const Measured& relation) {
  if (relation.failure) std::rethrow_exception(relation.failure);
}

// Invalid if the tables are in several.
Oid common_database(std::span<const catalog::TableRef> tables) {
  const auto database_of = &catalog::TableRef::database;
  if (tables.empty() ||
      std::ranges::adjacent_find(tables, std::not_equal_to(), database_of) != tables.end())
    return {};
  return tables.front().database->oid;
}

class Planner {
 public:
  Planner(const Subject& subject, const Options& options, std::span<const catalog::TableRef> tables)
      : subject_(subject),
        options_(options),
        control_(subject.directory.control()),
        settings_(subject) {
    plan_.tables.reserve(tables.size());
    // All workers share one budget, so a database's own costs count only in a run on it alone.
    plan_.costs = settings_.of(common_database(tables)).costs;
    plan_.costs.limit = options.cost_limit.value_or(plan_.costs.limit);
  }

  // `measured` has the table, and then its indexes.
  void add(catalog::TableRef ref, std::span<Measured> measured) {
    TableJob& job = plan_.tables.emplace_back(
        TableJob{std::move(measured.front().files), ref.database, plan_.tables.size()});
    plan_.only_toast &= ref.table->kind == catalog::Kind::toast;
    try {
      require_unlocked(job);
      catalog::require_own_file(*ref.database, *ref.table);
      require_measured(measured.front());
      settle(job);
    } catch (const Damage& damage) {
      subject_.problems.add(ref.database->name, ref.table->qualified_name(), damage);
      job.skipped = true;
      return;
    }
    for (Measured& index : measured.subspan(1)) add_index(job, index);
  }

  Plan take() { return std::move(plan_); }

 private:
  const mvcc::PreparedTransaction* holder(const Relation& relation, LockMode mode) const {
    return subject_.transactions.lock_holder(relation.locator.database, relation.oid, mode);
  }

  // Such a lock may hide an index that the transaction made, or new files for the table. VACUUM
  // reaches a TOAST table through its owner, and so waits for the owner's lock too.
  void require_unlocked(const TableJob& job) const {
    const mvcc::PreparedTransaction* blocker =
        holder(*job.relation, LockMode::share_update_exclusive);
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

  // Each database has a row for a shared catalog, and the oldest must be brought forward.
  mvcc::Cutoffs cutoffs_of(const TableJob& job, bool is_catalog) const {
    const Relation& table = *job.relation;
    const mvcc::Transactions& transactions = subject_.transactions;
    mvcc::Cutoffs cutoffs{transactions.oldest_xmin({table.locator.database, is_catalog}),
                          table.statistics.frozen_xid, table.statistics.min_multi};
    for (std::size_t i = 0; table.shared() && i < subject_.databases.size(); ++i) {
      if (const Relation* row = subject_.databases[i].find(table.oid)) {
        cutoffs.frozen_xid = older(cutoffs.frozen_xid, row->statistics.frozen_xid);
        cutoffs.min_multi = older(cutoffs.min_multi, row->statistics.min_multi);
      }
    }
    if (!transactions.is_possible({cutoffs.frozen_xid, cutoffs.min_multi})) {
      throw Damage(
          ProblemCode::relation_horizon,
          fmt::format("relfrozenxid is {} and relminmxid {}, but the next XID is {} and the next "
                      "multixact {}",
                      cutoffs.frozen_xid.value, cutoffs.min_multi.value,
                      transactions.next_xid().xid().value, transactions.next_multi().value));
    }
    return cutoffs;
  }

  void settle(TableJob& job) {
    const bool is_catalog = catalog::is_catalog(*job.database, *job.relation);
    job.decodable = is_catalog && control_.wal_level() == WalLevel::logical;
    job.settings = settle_table({job.database, job.relation}, cutoffs_of(job, is_catalog), options_,
                                settings_.of(job.database->oid), subject_.transactions);
    job.settings.rules.shorten_line_pointer_array =
        subject_.directory.version().may_shorten_line_pointer_array();
    job.keeps_dead = !job.relation->indexes.empty() &&
                     (job.settings.failsafe || job.settings.index_cleanup == IndexCleanup::off);
    const bool lacks_xid = commit::truncation_needs_xid(control_, options_.wal, job.logged()) &&
                           !commit::may_take_xids(control_.checkpoint());
    if (job.settings.failsafe || lacks_xid || holder(*job.relation, LockMode::any) != nullptr) {
      job.settings.truncate = false;
    }
  }

  void add_index(TableJob& job, Measured& measured) {
    const Relation& relation = *measured.files.relation;
    IndexJob& index = job.indexes.emplace_back(
        IndexJob{std::move(measured.files), nullptr, false, job.index_blocks, plan_.index_count++});
    try {
      catalog::require_own_file(*job.database, relation);
      require_measured(measured);
      index.method = index::find_access_method(relation.method);
      index.foreign = index.method == nullptr;
    } catch (const Damage& damage) {
      subject_.problems.add(job.database->name, relation.qualified_name(), damage);
    }
    job.keeps_dead |= index.method == nullptr;
    job.index_blocks += index.blocks_to_sweep();
  }

  const Subject& subject_;
  const Options& options_;
  const ControlFile& control_;
  SettingsByDatabase settings_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Subject& subject, std::span<const catalog::TableRef> tables,
               const Options& options, unsigned jobs) {
  if (const auto damage = subject.transactions.check_log_end())
    subject.problems.add("", "", *damage);
  Planner planner(subject, options, tables);
  std::vector<const Relation*> relations;
  for (const auto [database, table] : tables) {
    relations.push_back(table);
    for (const Oid index : table->indexes) relations.push_back(&database->at(index));
  }
  std::vector<Measured> measured = measure_relations(subject.directory, relations, jobs);
  std::span<Measured> rest = measured;
  for (const catalog::TableRef ref : tables) {
    const std::size_t count = 1 + ref.table->indexes.size();
    planner.add(ref, rest.first(count));
    rest = rest.subspan(count);
  }
  return planner.take();
}

}  // namespace pgpvac::vacuum
