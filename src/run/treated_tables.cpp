#include "run/treated_tables.hpp"

#include <set>

#include "format/catalog_row.hpp"

namespace pgpvac {
namespace {

std::set<Oid> databases_that_take_connections(const cluster::Cluster& cluster) {
  const catalog::Source source = cluster.lenient_source();
  std::set<Oid> open;
  catalog::scan_rows(source, catalog::locate_pg_database(source), [&](const HeapTuple& tuple) {
    const CatalogRow<pg_catalog::kDatabase> row(tuple, cluster.version());
    if (row.flag("datallowconn")) open.insert(row.oid());
  });
  return open;
}

std::optional<vacuum::RowCounts> rows_after_run(const Ledger& ledger, const TreatedTable& table) {
  const TableReport& report = *table.report;
  if (report.rewritten) return vacuum::RowCounts{report.tuples_live, report.tuples_not_removable};
  if (!ledger.vacuum || !report.finished) return std::nullopt;
  const auto found = ledger.vacuum->rows.find({table.key().database, table.key().table});
  return found != ledger.vacuum->rows.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

std::vector<TreatedTable> treated_tables(const Ledger& ledger, const cluster::Cluster& cluster) {
  const std::set<Oid> open = databases_that_take_connections(cluster);
  std::map<std::string_view, const catalog::Database*> by_name;
  for (const catalog::Database& database : cluster.databases) by_name[database.name] = &database;

  std::vector<TreatedTable> tables;
  const auto add = [&](std::span<const TableReport> reports) {
    for (const TableReport& report : reports) {
      const catalog::Database* database = by_name[report.database];
      const catalog::Relation* relation =
          database != nullptr ? database->find(Oid{report.oid}) : nullptr;
      if (relation == nullptr) continue;
      TreatedTable table{database, relation, &report, open.contains(database->oid)};
      table.rows = rows_after_run(ledger, table);
      tables.push_back(table);
    }
  };
  add(ledger.finished_first);
  if (ledger.rewrite) add(ledger.rewrite->tables);
  if (ledger.vacuum) add(ledger.vacuum->tables);
  return tables;
}

}  // namespace pgpvac
