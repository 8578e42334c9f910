#include "catalog_writer/swap.hpp"

#include <algorithm>

#include "catalog_writer/in_place.hpp"
#include "commit/transaction.hpp"

namespace pgpvac::catalog_writer {
namespace {

using catalog::Database;
using catalog::Relation;

TransactionEnd end_of(const Database& database, const Swap& swap) {
  TransactionEnd end{.database = database.oid, .database_tablespace = database.tablespace};
  end.invalidations.push_back(Invalidation::all_rows_of(database.oid, catalog::kPgClass));
  for (const NewFiles& files : swap.files) {
    const Relation& relation = *files.relation;
    const Oid owner = relation.locator.database;
    end.dropped.push_back(relation.locator);
    end.invalidations.push_back(Invalidation::description_of(owner, relation.oid));
    if (relation.oid >= catalog::kFirstUserOid) continue;
    // Backends cache a catalog's rows together with their TIDs.
    end.changes_system_catalogs = true;
    if (relation.has_rows())
      end.invalidations.push_back(Invalidation::all_rows_of(owner, relation.oid));
  }
  return end;
}

// The new map takes effect with its own record, whether or not a commit follows. It holds the
// table, its TOAST table and all their indexes, so they still change together.
void update_relation_map(const catalog::Source& source, commit::Session& session,
                         commit::Batcher& batcher, Xid xid, std::span<const NewFiles> updates) {
  const RelFileLocator place = updates.front().relation->locator;
  RelationMapper mapper = catalog::read_mapper(source, place.tablespace, place.database);
  for (const NewFiles& files : updates)
    mapper.set_file_number(files.relation->oid, files.file_number);
  const RelationMapUpdate update{place.database, place.tablespace,
                                 mapper.encode(source.directory.version())};
  batcher.log(relation_map_record(xid, update));
  batcher.flush();
  session.storage_manager().write_relation_map(update);
}

// A mapped catalog's row stays where it is. Its relfrozenxid may only advance once the old files
// are gone.
void write_statistics_in_place(const catalog::Source& source, commit::Batcher& batcher,
                               const Database& database, std::span<const NewFiles> updates) {
  edit_statistics(source, batcher, database,
                  [&](const Relation* relation, const catalog::Statistics&) {
                    std::optional<catalog::Statistics> statistics;
                    for (const NewFiles& files : updates) {
                      if (relation != nullptr && files.relation->oid == relation->oid)
                        statistics = files.statistics;
                    }
                    return statistics;
                  });
}

}  // namespace

void swap_files(const catalog::Source& source, commit::Session& session,
                const workers::Requests& requests, std::span<Database> databases,
                const Database& database, const Swap& swap) {
  const Relation& first = *swap.files.front().relation;
  commit::Batcher batcher(session, session.policy().workers);
  batcher.without_checkpoint([&] {
    commit::Transaction transaction(session, batcher);
    for (const NewFiles& files : swap.files)
      transaction.lock(files.relation->locator.database, files.relation->oid);
    if (swap.conflict_horizon.normal() &&
        source.directory.control().wal_level() != WalLevel::minimal) {
      batcher.log(conflict_record(source.directory.version(), first.locator,
                                  source.transactions.next_xid().widen(swap.conflict_horizon),
                                  swap.decodable));
    }
    if (first.is_mapped) {
      update_relation_map(source, session, batcher, transaction.xid(), swap.files);
    } else {
      update_class_rows(source, batcher, requests, database, transaction.xid(), swap.files);
    }
    transaction.commit(end_of(database, swap));
  });
  source.transactions.catch_up(session.next_checkpoint().next_xid);

  // Every database has a row for a shared catalog.
  for (Database& each : databases) {
    if (each.relations.empty() || (!first.shared() && &each != &database)) continue;
    for (const NewFiles& files : swap.files) {
      const auto found = each.relations.find(files.relation->oid);
      if (found != each.relations.end()) found->second.locator.file_number = files.file_number;
    }
    if (first.is_mapped) write_statistics_in_place(source, batcher, each, swap.files);
  }
  batcher.flush();
}

}  // namespace pgpvac::catalog_writer
