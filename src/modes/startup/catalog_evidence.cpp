#include "modes/startup/catalog_evidence.hpp"

#include <algorithm>

#include "catalog/rows.hpp"

namespace pgpvac::startup {
namespace {

using catalog::Database;

void ignore(const Damage& /*damage*/) {}

void visit_tuples(const catalog::Source& source, RelFileLocator table,
                  const std::function<void(const HeapTuple&)>& visit) {
  catalog::scan_pages(source, table, [&](BlockNumber, PageView page) {
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (page.line_pointer(offset).state() == LineState::normal) visit(HeapTuple(page, offset));
    }
  });
}

// The commit log is not asked, so a row that is dead without a hint counts too. That can only make
// the horizons older than they are.
std::vector<Database> databases_by_hints(const datadir::DataDirectory& directory) {
  mvcc::Transactions transactions(directory, 0, ignore);
  const catalog::Source source{directory, transactions, ignore};
  std::vector<Database> databases;
  visit_tuples(source, locate_shared(source, catalog::kPgDatabase), [&](const HeapTuple& tuple) {
    using namespace infomask;
    const TupleHeader header = tuple.header();
    if ((header.mask & kXminFrozen) == kXminInvalid ||
        (header.has(kXmaxCommitted) && !header.xmax_only_locks()))
      return;
    Database row = catalog::read_database_row(tuple, directory.version());
    if (!row.half_dropped && row.frozen_xid.normal()) databases.push_back(std::move(row));
  });
  return databases;
}

std::optional<OldestHorizons> oldest_of(std::span<const Database> databases) {
  if (databases.empty()) return std::nullopt;
  const Database* by_xid = databases.data();
  const Database* by_multi = databases.data();
  for (const Database& database : databases) {
    if (database.frozen_xid.precedes(by_xid->frozen_xid)) by_xid = &database;
    if (database.min_multi.precedes(by_multi->min_multi)) by_multi = &database;
  }
  return OldestHorizons{
      {by_xid->frozen_xid, by_multi->min_multi.or_first()}, by_xid->oid, by_multi->oid};
}

// As if it had crashed at those horizons, so that all later transactions are possible.
datadir::DataDirectory as_of(const datadir::DataDirectory& directory,
                             const std::optional<OldestHorizons>& oldest) {
  ControlData data = directory.control().data();
  data.state = ClusterState::in_production;
  // That guess is only settled once all pages are read.
  if (directory.control_is_guessed()) data.data_checksum_version = 0;
  if (oldest) {
    Checkpoint& checkpoint = data.checkpoint;
    checkpoint.oldest_xid = oldest->horizons.xid;
    checkpoint.next_xid = {checkpoint.oldest_xid.value};
    checkpoint.oldest_multi = oldest->horizons.multi;
  }
  return {directory.root(), ControlFile(data, directory.version())};
}

// A large object's OID may be the user's choice, so its catalog is not among them.
bool starts_rows_with_oid(const catalog::Relation& relation) {
  constexpr auto kCatalogs = std::to_array<std::uint32_t>({
      1213,  // pg_tablespace
      1247,  // pg_type
      1255,  // pg_proc
      1260,  // pg_authid
      2604,  // pg_attrdef
      2606,  // pg_constraint
      2615,  // pg_namespace
      2618,  // pg_rewrite
      2620,  // pg_trigger
      3501,  // pg_enum
  });
  return relation.kind == catalog::Kind::toast ||
         (relation.has_oids && relation.oid >= catalog::kFirstUserOid) ||
         std::ranges::count(kCatalogs, relation.oid.value) > 0;
}

// An index of a TOAST table is two steps away from it.
const catalog::Relation& table_of(const Database& database, const catalog::Relation& relation) {
  const catalog::Relation* table = &relation;
  for (int step = 0; step < 2; ++step) {
    if (const catalog::Relation* owner = database.find(table->owner)) table = owner;
  }
  return *table;
}

}  // namespace

RelFileLocator locate_shared(const catalog::Source& source, Oid catalog) {
  try {
    return {kGlobalTablespace,
            {},
            catalog::read_mapper(source, kGlobalTablespace, {}).file_number(catalog)};
  } catch (const Damage&) {
    return {kGlobalTablespace, {}, catalog};
  }
}

CatalogReader::CatalogReader(const datadir::DataDirectory& directory)
    : databases_(databases_by_hints(as_of(directory, {}))),
      oldest_(oldest_of(databases_)),
      directory_(as_of(directory, oldest_)),
      transactions_(directory_, 0, ignore) {
  transactions_.look_past_checkpoint();
  try {
    databases_ = catalog::read_databases(source());
  } catch (const Damage&) {
    // The rows that the hints allow will do.
  }
  std::erase_if(databases_, [](const Database& database) { return database.half_dropped; });
}

std::vector<DatabaseFolder> CatalogReader::database_folders() {
  std::map<std::string, DatabaseFolder> folders;
  for (const Database& database : databases_) {
    const std::string path = directory_.database_path(database.tablespace, database.oid);
    if (path_exists(path + "/."))
      folders[path] = {database.tablespace, database.oid,
                       path.substr(directory_.root().size() + 1)};
  }
  std::vector<DatabaseFolder> list;
  list.reserve(folders.size());
  for (auto& [path, folder] : folders) list.push_back(std::move(folder));
  return list;
}

KnownRelations CatalogReader::read_relations() {
  KnownRelations known{.databases = databases_};
  for (Database& database : known.databases) {
    bool is_whole = true;
    try {
      catalog::read_relations({directory_, transactions_, [&](const Damage&) { is_whole = false; }},
                              database);
    } catch (const Damage&) {
      continue;
    }
    for (const auto& [oid, relation] : database.relations) {
      if (!relation.locator.file_number.valid()) continue;
      const std::string path = directory_.fork_path(relation.locator, Fork::main);
      known.files[path] = {database.name + '.' + table_of(database, relation).qualified_name(),
                           starts_rows_with_oid(relation)};
      if (is_whole) known.folders.insert(parent_path(path));
    }
  }
  return known;
}

}  // namespace pgpvac::startup
