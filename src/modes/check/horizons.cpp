#include "modes/check/horizons.hpp"

#include <fmt/core.h>

namespace pgpvac::check {
namespace {

// `prefix` starts the names of their columns.
std::optional<Damage> check_horizons(const mvcc::Transactions& transactions,
                                     mvcc::Horizons horizons, const char* prefix) {
  if (transactions.is_possible(horizons)) return std::nullopt;
  return Damage(ProblemCode::relation_horizon,
                fmt::format("{0}frozenxid {1} or {0}minmxid {2} is impossible: the next XID is "
                            "{3}, and the next multixact {4}",
                            prefix, horizons.xid.value, horizons.multi.value,
                            transactions.next_xid().xid().value, transactions.next_multi().value));
}

}  // namespace

std::optional<Damage> check_relation_horizons(const cluster::Cluster& cluster,
                                              const catalog::Relation& relation) {
  const catalog::Statistics& row = relation.statistics;
  return check_horizons(cluster.transactions, {row.frozen_xid, row.min_multi}, "rel");
}

std::optional<Damage> check_database_horizons(const cluster::Cluster& cluster,
                                              const catalog::Database& database) {
  // Before recovery, the row may be ahead of the control file.
  if (cluster.unreplayed_from || database.half_dropped) return std::nullopt;
  return check_horizons(cluster.transactions, {database.frozen_xid, database.min_multi}, "dat");
}

}  // namespace pgpvac::check
