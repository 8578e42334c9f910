// The tables in the ledger of a vacuum or --full, each together with what the catalogs say of it.
#pragma once

#include "cluster/cluster.hpp"
#include "format/cumulative_statistics.hpp"
#include "run/ledger.hpp"

namespace pgpvac {

struct TreatedTable {
  const catalog::Database* database = nullptr;
  const catalog::Relation* relation = nullptr;
  const TableReport* report = nullptr;
  bool takes_connections = false;  // datallowconn of its database
  // Nothing unless it was vacuumed to its end or rewritten.
  std::optional<vacuum::RowCounts> rows;

  cumulative::Key key() const { return {relation->locator.database, relation->oid}; }
};

// In the order in which they were done. They point into both arguments. Throws Damage if
// pg_database cannot be read.
std::vector<TreatedTable> treated_tables(const Ledger& ledger, const cluster::Cluster& cluster);

}  // namespace pgpvac
