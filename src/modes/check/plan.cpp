#include "modes/check/plan.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "modes/check/advice.hpp"
#include "modes/check/findings.hpp"
#include "modes/check/horizons.hpp"
#include "storage/fork_size.hpp"

namespace pgpvac::check {
namespace {

using catalog::Database;
using catalog::Relation;

// A full disk can leave zeros behind the last whole page. Anything else was cut off.
std::optional<Damage> check_last_page(const Part& part) {
  const std::string path = datadir::segment_path(part.path, part.end.value / kBlocksPerSegment);
  const std::uint64_t size = file_size(path).value_or(0);
  if (size % kPageSize == 0) return std::nullopt;
  std::vector<std::byte> rest(size % kPageSize);
  File::open(path, O_RDONLY).read(size - rest.size(), rest);
  if (all_zero(rest)) return std::nullopt;
  return Damage(ProblemCode::segment_size, path + " ends in the middle of a page", {},
                part.end.value);
}

class Planner {
 public:
  Planner(const cluster::Cluster& cluster, workers::ProblemLog& problems)
      : cluster_(cluster), problems_(problems), advisor_(std::make_shared<Advisor>(cluster)) {}

  void add_table(const Database& database, const Relation& relation) {
    Table& table = tables_.emplace_back();
    table.heap = measure(database, relation, Fork::main);
    table.visibility = measure(database, relation, Fork::visibility_map);
    add_side_forks(table, database, relation);
    for (const Oid oid : relation.indexes) {
      table.others.push_back(measure(database, database.at(oid), Fork::main));
      add_side_forks(table, database, database.at(oid));
    }
    const Descriptions& known = descriptions_of(database);
    table.cutoffs.oldest_xmin = cluster_.transactions.oldest_xmin(
        {relation.locator.database, catalog::is_catalog(database, relation)});
    table.held_by = cluster_.transactions.lock_holder(relation.locator.database, relation.oid,
                                                      LockMode::access_exclusive);
    if (known.has_horizons()) set_horizons(table);
    try {
      table.columns = known.columns_of(relation);
    } catch (const Damage& damage) {
      report(problems_, table.heap, values_unchecked(damage));
    }
  }

  void add_sequence(const Database& database, const Relation& relation) {
    Table& table = tables_.emplace_back();
    table.heap = table.visibility = {.database = &database,
                                     .relation = &relation,
                                     .number = parts_++,
                                     .advisor = advisor_.get()};
    table.others.push_back(measure(database, relation, Fork::main));
  }

  Plan take() { return {std::move(tables_), workers::SharedArray<PartTally>(parts_), advisor_}; }

 private:
  const Descriptions& descriptions_of(const Database& database) {
    const auto [entry, is_new] = descriptions_.try_emplace(database.oid, cluster_, database);
    if (const std::optional<Damage>& damage = entry->second.damage(); is_new && damage)
      problems_.add(database.name, "", values_unchecked(*damage));
    return entry->second;
  }

  static Damage values_unchecked(const Damage& cause) {
    return {ProblemCode::catalog, fmt::format("values are not checked: {}", cause.what()),
            cause.offset(), cause.block()};
  }

  // Each database has a row for a shared catalog, and its VACUUM believes that one.
  void set_horizons(Table& table) const {
    const Relation& relation = *table.heap.relation;
    mvcc::Cutoffs& cutoffs = table.cutoffs;
    for (const Database& database : cluster_.databases) {
      const Relation* row = relation.shared() || &database == table.heap.database
                                ? database.find(relation.oid)
                                : nullptr;
      if (row == nullptr) continue;
      if (auto damage = check_relation_horizons(cluster_, *row)) table.bad_horizon = damage;
      cutoffs.frozen_xid = newer(cutoffs.frozen_xid, row->statistics.frozen_xid);
      cutoffs.min_multi = newer(cutoffs.min_multi, row->statistics.min_multi);
    }
    if (!table.bad_horizon) return;
    cutoffs.frozen_xid = cluster_.oldest().xid;
    cutoffs.min_multi = cluster_.oldest().multi;
  }

  void add_side_forks(Table& table, const Database& database, const Relation& relation) {
    Part map = measure(database, relation, Fork::free_space_map);
    if (map.exists) table.others.push_back(std::move(map));
    if (relation.persistence == catalog::Persistence::unlogged) {
      table.others.push_back(measure(database, relation, Fork::init));
    }
  }

  Part measure(const Database& database, const Relation& relation, Fork fork) {
    Part part{.database = &database,
              .relation = &relation,
              .fork = fork,
              .path = cluster_.directory.fork_path(relation.locator, fork),
              .number = parts_++,
              .advisor = advisor_.get()};
    if (part.is_index())
      part.method = index::find_access_method(relation.handler, relation.description);
    // Recovery makes an unlogged relation anew from its init fork.
    if (cluster_.unreplayed_from && relation.persistence == catalog::Persistence::unlogged &&
        fork != Fork::init) {
      return part;
    }
    try {
      catalog::require_own_file(database, relation);
    } catch (const Damage& damage) {
      if (fork == Fork::main) problems_.add(database.name, relation.qualified_name(), damage);
      return part;
    }
    const storage::ForkSize size = storage::measure_fork(part.path);
    part.end = size.end;
    part.exists = size.exists;
    std::optional<Damage> damage = size.damage;
    if (size.exists && !damage) damage = check_last_page(part);
    if (!size.exists && (fork == Fork::main || fork == Fork::init)) {
      damage.emplace(ProblemCode::file_missing, part.path + " is missing");
    }
    const bool is_map = fork == Fork::visibility_map || fork == Fork::free_space_map;
    part.ends_mid_page = is_map && damage && !size.damage;
    if (damage && !part.ends_mid_page) report(problems_, part, *damage);
    part.complete = size.exists && !damage;
    return part;
  }

  const cluster::Cluster& cluster_;
  workers::ProblemLog& problems_;
  std::shared_ptr<const Advisor> advisor_;
  std::map<Oid, Descriptions> descriptions_;
  std::vector<Table> tables_;
  std::size_t parts_ = 0;
};

}  // namespace

Plan make_plan(const cluster::Cluster& cluster, const catalog::Scope& scope,
               workers::ProblemLog& problems) {
  Planner planner(cluster, problems);
  for (const catalog::TableRef ref :
       catalog::select_tables(cluster.databases, scope, cluster.transactions)) {
    planner.add_table(*ref.database, *ref.table);
  }
  // Leaving some tables out is no reason to leave the sequences out.
  catalog::Scope with_all_tables = scope;
  with_all_tables.selection.excluded_tables.clear();
  if (!catalog::selects_whole_databases(with_all_tables)) return planner.take();
  for (const Database& database : cluster.databases) {
    for (const auto& [oid, relation] : database.relations) {
      if (relation.kind == catalog::Kind::sequence &&
          relation.persistence != catalog::Persistence::temporary) {
        planner.add_sequence(database, relation);
      }
    }
  }
  return planner.take();
}

}  // namespace pgpvac::check
