#include "modes/repair/horizons.hpp"

#include "catalog_writer/in_place.hpp"
#include "modes/check/horizons.hpp"

namespace pgpvac::repair {
namespace {

using mvcc::Horizons;

Horizons lowered(const cluster::Cluster& cluster, Horizons old, heap::Unfrozen ceiling) {
  if (!cluster.transactions.is_possible(old)) return cluster.oldest();
  ceiling.note(old.xid);
  ceiling.note(old.multi);
  return {ceiling.xid, ceiling.multi};
}

void lower_databases(const Workbench& bench, const Ceilings& ceilings) {
  std::map<Oid, heap::Unfrozen> by_database;
  for (const auto& [relation, ceiling] : ceilings) by_database[relation.first].note(ceiling);
  const auto edit = [&](const catalog::Database& old) {
    if (const auto damage = check::check_database_horizons(bench.cluster, old))
      bench.problems.add(old.name, "", *damage, true);
    heap::Unfrozen ceiling = by_database[old.oid];
    ceiling.note(by_database[{}]);  // every database counts the shared catalogs among its own
    return lowered(bench.cluster, {old.frozen_xid, old.min_multi}, ceiling);
  };
  catalog_writer::edit_database_horizons(bench.cluster.lenient_source(), bench.batcher, edit);
}

void lower_classes(const Workbench& bench, const catalog::Database& database,
                   const Ceilings& ceilings) {
  const auto edit = [&](const catalog::Relation* relation,
                        catalog::Statistics row) -> std::optional<catalog::Statistics> {
    if (relation == nullptr) return std::nullopt;
    const auto ceiling = ceilings.find({relation->locator.database, relation->oid});
    if (ceiling == ceilings.end()) return std::nullopt;
    const Horizons now = lowered(bench.cluster, {row.frozen_xid, row.min_multi}, ceiling->second);
    row.frozen_xid = now.xid;
    row.min_multi = now.multi;
    return row;
  };
  catalog_writer::edit_statistics(bench.cluster.lenient_source(), bench.batcher, database, edit);
}

}  // namespace

// The databases' horizons come first, because those keep the server from truncating its logs.
void lower_horizons(const Workbench& bench, const Ceilings& ceilings) {
  if (bench.cluster.databases.empty()) return;
  lower_databases(bench, ceilings);
  if (ceilings.empty()) return;
  for (const catalog::Database& database : bench.cluster.databases) {
    if (!database.relations.empty()) lower_classes(bench, database, ceilings);
  }
}

}  // namespace pgpvac::repair
