#include "modes/repair/horizons.hpp"

#include "catalog/rows.hpp"
#include "modes/vacuum/catalog_update.hpp"

namespace pgpvac::repair {
namespace {

using mvcc::Horizons;

Horizons lowered(const check::Subject& subject, Horizons old, heap::Unfrozen ceiling) {
  if (!subject.transactions.is_possible(old)) return subject.oldest();
  ceiling.note(old.xid);
  ceiling.note(old.multi);
  return {ceiling.xid, ceiling.multi};
}

void lower_databases(const Workbench& bench, const Ceilings& ceilings) {
  const check::Subject& subject = bench.subject();
  const Version& version = subject.directory.version();
  std::map<Oid, heap::Unfrozen> by_database;
  for (const auto& [relation, ceiling] : ceilings) by_database[relation.first].note(ceiling);
  const catalog::Source source = subject.lenient_source();
  vacuum::edit_rows(
      source, bench.writer, catalog::locate_pg_database(source), catalog::kPgDatabase,
      [&](const HeapTuple& row, MutableBytes values) {
        const catalog::Database old = catalog::read_database_row(row, version);
        if (old.half_dropped) return false;
        if (const auto damage = check::check_database_horizons(subject, old))
          bench.problems.add(old.name, "", *damage, true);
        heap::Unfrozen ceiling = by_database[old.oid];
        ceiling.note(by_database[{}]);
        const Horizons now = lowered(subject, {old.frozen_xid, old.min_multi}, ceiling);
        catalog::write_database_horizons(values, now.xid, now.multi, version);
        return now.xid != old.frozen_xid || now.multi != old.min_multi;
      });
}

void lower_classes(const Workbench& bench, const catalog::Database& database,
                   const Ceilings& ceilings) {
  const check::Subject& subject = bench.subject();
  const Version& version = subject.directory.version();
  vacuum::edit_rows(
      subject.lenient_source(), bench.writer, database.at(catalog::kPgClass).locator,
      catalog::kPgClass, [&](const HeapTuple& row, MutableBytes values) {
        const catalog::Relation* relation = database.find(catalog::FixedColumns(row).at<Oid>(0));
        if (relation == nullptr) return false;
        const auto ceiling = ceilings.find({relation->locator.database, relation->oid});
        if (ceiling == ceilings.end()) return false;
        const catalog::Statistics old = catalog::read_statistics(row, version);
        const Horizons now = lowered(subject, {old.frozen_xid, old.min_multi}, ceiling->second);
        catalog::Statistics statistics = old;
        statistics.frozen_xid = now.xid;
        statistics.min_multi = now.multi;
        catalog::write_statistics(values, statistics, version);
        return statistics != old;
      });
}

}  // namespace

// Databases first: theirs keep the logs from being cut.
void lower_horizons(const Workbench& bench, const Ceilings& ceilings) {
  if (bench.subject().databases.empty()) return;
  lower_databases(bench, ceilings);
  if (ceilings.empty()) return;
  for (const catalog::Database& database : bench.subject().databases) {
    if (!database.relations.empty()) lower_classes(bench, database, ceilings);
  }
}

}  // namespace pgpvac::repair
