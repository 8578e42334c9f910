#include "modes/vacuum/catalog_update.hpp"

#include "catalog_writer/in_place.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Database;
using catalog::Statistics;
using mvcc::Horizons;

// Returns the horizons that the database's rows allow, or nothing if one of them is impossible.
std::optional<Horizons> update_classes(const cluster::Cluster& cluster, commit::Batcher& batcher,
                                       const Database& database, const NewStatistics& statistics) {
  const mvcc::Transactions& transactions = cluster.transactions;
  // A transaction that is still open may create a table.
  Horizons oldest{transactions.oldest_xmin({{}, true}), transactions.oldest_multi()};
  bool possible = true;
  const auto edit = [&](const catalog::Relation* relation, const Statistics& old) {
    const auto found = relation != nullptr ? statistics.find(key_of(*relation)) : statistics.end();
    Statistics now = found != statistics.end() ? found->second : old;
    now.frozen_xid = newer(old.frozen_xid, now.frozen_xid);
    now.min_multi = newer(old.min_multi, now.min_multi);

    if (now.frozen_xid.normal()) oldest.xid = older(oldest.xid, now.frozen_xid);
    if (now.min_multi.valid()) oldest.multi = older(oldest.multi, now.min_multi);
    possible &= !transactions.next_xid().xid().precedes(now.frozen_xid) &&
                !transactions.next_multi().precedes(now.min_multi);
    return found != statistics.end() ? std::optional(now) : std::nullopt;
  };
  catalog_writer::edit_statistics(cluster.source(), batcher, database, edit);
  return possible ? std::optional(oldest) : std::nullopt;
}

commit::ClusterHorizons update_databases(const cluster::Cluster& cluster, commit::Batcher& batcher,
                                         const std::map<Oid, Horizons>& allowed) {
  commit::ClusterHorizons oldest;
  catalog_writer::edit_database_horizons(cluster.source(), batcher, [&](const Database& old) {
    Horizons now{old.frozen_xid, old.min_multi};
    if (const auto found = allowed.find(old.oid); found != allowed.end())
      now = {newer(now.xid, found->second.xid), newer(now.multi, found->second.multi)};
    if (!cluster.transactions.is_possible(now)) {
      throw Damage(ProblemCode::catalog,
                   "database " + old.name + " has an impossible datfrozenxid or datminmxid");
    }
    if (!oldest.oldest_xid.valid() || now.xid.precedes(oldest.oldest_xid)) {
      oldest.oldest_xid = now.xid;
      oldest.oldest_xid_database = old.oid;
    }
    if (!oldest.oldest_multi.valid() || now.multi.precedes(oldest.oldest_multi)) {
      oldest.oldest_multi = now.multi;
      oldest.oldest_multi_database = old.oid;
    }
    return now;
  });
  return oldest;
}

}  // namespace

std::optional<commit::ClusterHorizons> update_catalogs(const cluster::Cluster& cluster,
                                                       commit::Batcher& batcher,
                                                       const NewStatistics& statistics,
                                                       workers::ProblemLog& problems) {
  std::map<Oid, Horizons> allowed;
  for (const Database& database : cluster.databases) {
    if (database.relations.empty()) continue;
    try {
      if (const auto horizons = update_classes(cluster, batcher, database, statistics))
        allowed[database.oid] = *horizons;
    } catch (const Damage& damage) {
      problems.add(database.name, "pg_catalog.pg_class", damage);
    }
  }
  try {
    return update_databases(cluster, batcher, allowed);
  } catch (const Damage& damage) {
    problems.add("", "pg_catalog.pg_database", damage);
    return std::nullopt;
  }
}

}  // namespace pgpvac::vacuum
