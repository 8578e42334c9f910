#include "modes/vacuum/catalog_update.hpp"

#include <algorithm>

#include "catalog/rows.hpp"
#include "storage/fork_reader.hpp"

namespace pgpvac::vacuum {
namespace {

using catalog::Database;
using catalog::Statistics;
using mvcc::Horizons;

// Returns what the database's rows allow, or nothing if one of them is impossible.
std::optional<Horizons> update_classes(const catalog::Source& source, commit::Batcher& writer,
                                       const Database& database, const NewStatistics& statistics) {
  const Version& version = source.directory.version();
  const mvcc::Transactions& transactions = source.transactions;
  // A transaction that is still open may create a table.
  Horizons oldest{transactions.oldest_xmin({{}, true}), transactions.oldest_multi()};
  bool possible = true;
  edit_rows(source, writer, database.at(catalog::kPgClass).locator, catalog::kPgClass,
            [&](const HeapTuple& row, MutableBytes values) {
              const Oid oid = catalog::FixedColumns(row).at<Oid>(0);
              const catalog::Relation* relation = database.find(oid);
              const auto found = relation != nullptr
                                     ? statistics.find({relation->locator.database, oid})
                                     : statistics.end();
              const Statistics old = catalog::read_statistics(row, version);
              Statistics now = found != statistics.end() ? found->second : old;
              now.frozen_xid = newer(old.frozen_xid, now.frozen_xid);
              now.min_multi = newer(old.min_multi, now.min_multi);
              if (!version.has_relallfrozen()) now.all_frozen = 0;

              if (now.frozen_xid.normal()) oldest.xid = older(oldest.xid, now.frozen_xid);
              if (now.min_multi.valid()) oldest.multi = older(oldest.multi, now.min_multi);
              possible &= !transactions.next_xid().xid().precedes(now.frozen_xid) &&
                          !transactions.next_multi().precedes(now.min_multi);
              catalog::write_statistics(values, now, version);
              return found != statistics.end() && now != old;
            });
  return possible ? std::optional(oldest) : std::nullopt;
}

commit::ClusterHorizons update_databases(const catalog::Source& source, commit::Batcher& writer,
                                         const std::map<Oid, Horizons>& allowed) {
  const Version& version = source.directory.version();
  commit::ClusterHorizons cluster;
  edit_rows(source, writer, catalog::locate_pg_database(source), catalog::kPgDatabase,
            [&](const HeapTuple& row, MutableBytes values) {
              const Database old = catalog::read_database_row(row, version);
              if (old.half_dropped) return false;
              Horizons now{old.frozen_xid, old.min_multi};
              if (const auto found = allowed.find(old.oid); found != allowed.end()) {
                now = {newer(now.xid, found->second.xid), newer(now.multi, found->second.multi)};
              }
              if (!source.transactions.is_possible(now)) {
                throw Damage(
                    ProblemCode::catalog,
                    "database " + old.name + " has an impossible datfrozenxid or datminmxid");
              }
              if (!cluster.oldest_xid.valid() || now.xid.precedes(cluster.oldest_xid)) {
                cluster.oldest_xid = now.xid;
                cluster.oldest_xid_database = old.oid;
              }
              if (!cluster.oldest_multi.valid() || now.multi.precedes(cluster.oldest_multi)) {
                cluster.oldest_multi = now.multi;
                cluster.oldest_multi_database = old.oid;
              }
              catalog::write_database_horizons(values, now.xid, now.multi, version);
              return now.xid != old.frozen_xid || now.multi != old.min_multi;
            });
  return cluster;
}

}  // namespace

void edit_rows(const catalog::Source& source, commit::Batcher& writer, RelFileLocator table,
               Oid table_oid, const std::function<bool(const HeapTuple&, MutableBytes)>& edit) {
  // All is read before anything is written, so that damage leaves the catalog as it is.
  std::vector<std::pair<Tid, std::vector<std::byte>>> edited;
  std::vector<std::byte> values;
  catalog::scan_tuples(source, table,
                       [&](Tid tid, const HeapTuple& row, const mvcc::Verdict& verdict) {
                         if (!verdict.visible() && verdict.status != mvcc::TupleStatus::inserting)
                           return;
                         values.assign(row.values().begin(), row.values().end());
                         if (edit(row, values)) edited.emplace_back(tid, values);
                       });
  if (edited.empty()) return;

  storage::ForkReader reader(source.directory.fork_path(table, Fork::main),
                             edited.back().first.block + 1);
  for (auto row = edited.begin(); row != edited.end();) {
    const BlockNumber block = row->first.block;
    Page& page = writer.draft();
    reader.read(block, page);
    verify_page(page.view(), block, source.directory.control().has_checksums());
    for (; row != edited.end() && row->first.block == block; ++row) {
      const Bytes place = HeapTuple(page.view(), row->first.offset).values();
      std::copy_n(row->second.begin(), std::min(row->second.size(), place.size()),
                  page.data() + (place.data() - page.data()));
    }
    writer.commit_draft({table}, block, full_page_images_record());
  }
  if (source.directory.control().wal_level() != WalLevel::minimal) {
    writer.log(invalidation_record(table.database,
                                   table.database.valid() ? table.tablespace : Oid{}, table_oid));
  }
}

std::optional<commit::ClusterHorizons> update_catalogs(const catalog::Source& source,
                                                       commit::Batcher& writer,
                                                       const std::vector<Database>& databases,
                                                       const NewStatistics& statistics,
                                                       workers::ProblemLog& problems) {
  std::map<Oid, Horizons> allowed;
  for (const Database& database : databases) {
    if (database.relations.empty()) continue;
    try {
      if (const auto horizons = update_classes(source, writer, database, statistics))
        allowed[database.oid] = *horizons;
    } catch (const Damage& damage) {
      problems.add(database.name, "pg_catalog.pg_class", damage);
    }
  }
  try {
    return update_databases(source, writer, allowed);
  } catch (const Damage& damage) {
    problems.add("", "pg_catalog.pg_database", damage);
    return std::nullopt;
  }
}

}  // namespace pgpvac::vacuum
