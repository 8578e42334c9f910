#include "modes/export/catalog_remains.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "catalog/encoding.hpp"
#include "catalog/lookup_databases.hpp"
#include "catalog/rows.hpp"
#include "catalog/scan_catalog.hpp"

namespace pgpvac::row_export {
namespace {

using catalog::Database;
using catalog::Relation;
using Folder = ClusterReader::Folder;

constexpr std::int32_t kUtf8Encoding = 6;  // PG_UTF8, pg_wchar.h

// The schemas that every cluster has. pg_namespace_d.h
std::optional<std::string> built_in_schema(std::string_view oid) {
  if (oid == "11") return "pg_catalog";  // PG_CATALOG_NAMESPACE
  if (oid == "99") return "pg_toast";    // PG_TOAST_NAMESPACE
  if (oid == "2200") return "public";    // PG_PUBLIC_NAMESPACE
  return std::nullopt;
}

// Which files of one folder the mapped catalogs are in. Without pg_filenode.map, such a catalog is
// in the file of its own OID until VACUUM FULL moves it, and after that is known by its rows.
class MappedCatalogs {
 public:
  MappedCatalogs(ClusterReader& reader, Folder folder) : reader_(reader), folder_(folder) {
    try {
      mapper_ = catalog::read_mapper(reader.source({}), folder.tablespace, folder.database);
    } catch (const Damage&) {
      // The rows are none the worse for it.
    } catch (const Error& error) {
      if (is_resource_error(error.error_number())) throw;
    }
  }

  Oid file_of(Oid catalog) const {
    try {
      if (mapper_) return mapper_->file_number(catalog);
    } catch (const Damage&) {
      // It is not a mapped one.
    }
    using namespace pg_catalog;
    for (const CatalogDefinition* needed : {&kDatabase, &kClass, &kAttribute, &kType}) {
      if (needed->oid == catalog) return search_for(*needed);
    }
    return catalog;
  }

 private:
  // Of several, the oldest is taken: a newer one is what a VACUUM FULL left that did not commit.
  Oid search_for(const CatalogDefinition& catalog) const {
    if (!reader_.find({folder_.tablespace, folder_.database, catalog.oid}).blocks.empty())
      return catalog.oid;
    for (const RelFileLocator file : reader_.files_in(folder_)) {
      if (file.file_number >= catalog::kFirstUserOid &&
          shape_of(reader_.find(file)).could_be(catalog, reader_.cluster().version()))
        return file.file_number;
    }
    return catalog.oid;
  }

  ClusterReader& reader_;
  Folder folder_;
  std::optional<RelationMapper> mapper_;
};

class DatabaseRemains {
 public:
  DatabaseRemains(ClusterReader& reader, Database& database, workers::ProblemLog& problems)
      : reader_(reader), database_(database), problems_(problems) {}

  void read(const MappedCatalogs& shared, std::vector<StrayFile>& strays) {
    const MappedCatalogs own(reader_, {database_.tablespace, database_.oid});
    const catalog::Source source = reader_.source([this](const Damage& damage) {
      is_damaged_ = true;
      report_catalog_damage(problems_, database_.name, damage);
    });
    catalog::read_remaining_relations(source, database_, [&](Oid catalog, bool is_shared) {
      return (is_shared ? shared : own).file_of(catalog);
    });
    if (const Relation* own_row = database_.find(catalog::kPgClass); own_row == nullptr) {
      source.on_damage({ProblemCode::catalog, "pg_class has lost some or all of its rows"});
    }
    name_lost_schemas();
    find_unclaimed_files();
    if (unclaimed_.empty()) return;
    is_damaged_ |= has_page_of_zeros(database_.tablespace, own.file_of(catalog::kPgClass));
    revive_tables();
    for (const auto& [file, shape] : unclaimed_) {
      strays.push_back({database_.name, reader_.find(file).path, shape,
                        is_damaged_ || reader_.outcomes().awaits_recovery()});
    }
  }

 private:
  bool has_page_of_zeros(Oid tablespace, Oid file) const {
    const storage::SurvivingFork fork = reader_.find({tablespace, database_.oid, file});
    storage::SurvivingReader pages(fork);
    for (BlockNumber block; block < fork.blocks.end; ++block) {
      if (pages.read(block, fork.blocks.end).state == storage::SurvivingPage::State::zeros)
        return true;
    }
    return false;
  }

  // A relation whose schema has no row is in one that is named by its OID.
  void name_lost_schemas() {
    std::set<std::string> schemas(database_.schemas.begin(), database_.schemas.end());
    for (auto& [oid, relation] : database_.relations) {
      if (schemas.contains(relation.schema)) continue;
      const std::optional<std::string> known = built_in_schema(relation.schema);
      if (known) relation.schema = *known;
      if (!schemas.insert(relation.schema).second) continue;
      database_.schemas.push_back(relation.schema);
      if (known || oid < catalog::kFirstUserOid) continue;
      problems_.add(database_.name, "",
                    {ProblemCode::columns_guessed,
                     fmt::format("schema {} has no row in pg_namespace, and is named by its OID",
                                 relation.schema)},
                    false, 1, "After loading, give it its name with ALTER SCHEMA ... RENAME TO.");
    }
  }

  void find_unclaimed_files() {
    std::set<RelFileLocator> claimed;
    for (const auto& [oid, relation] : database_.relations) claimed.insert(relation.locator);
    for (const Folder folder : reader_.folders()) {
      if (folder.database != database_.oid) continue;
      tablespaces_.push_back(folder.tablespace);
      for (const RelFileLocator file : reader_.files_in(folder)) {
        if (claimed.contains(file)) continue;
        // A catalog that was never rewritten is in the file of its own OID.
        if (file.file_number < catalog::kFirstUserOid) {
          database_.relations.try_emplace(
              file.file_number,
              Relation{.oid = file.file_number, .schema = "pg_catalog", .locator = file});
        } else if (const FileShape shape = shape_of(reader_.find(file)); shape.has_rows) {
          unclaimed_[file] = shape;
        }
      }
    }
  }

  // Each table has a row type of the same name in pg_type, and its columns in pg_attribute. So one
  // that pg_class has lost can be exported, as long as it is in the file of its own OID.
  void revive_tables() {
    using pg_catalog::kNamespace;
    using pg_catalog::kType;
    const catalog::Source source = reader_.source({});
    const catalog::Encoding encoding(database_.encoding);
    std::map<Oid, std::string> schemas;
    catalog::scan_catalog<kNamespace>(source, database_, [&](const CatalogRow<kNamespace>& row) {
      schemas[row.oid()] = encoding.to_utf8(row.name("nspname"));
    });
    catalog::scan_catalog<kType>(source, database_, [&](const CatalogRow<kType>& row) {
      const auto oid = row.get<Oid>("typrelid");
      const auto schema = row.get<Oid>("typnamespace");
      const auto named = schemas.try_emplace(schema, std::to_string(schema.value)).first;
      // Before 14, a TOAST table has a row type too.
      if (database_.find(oid) == nullptr && !named->second.starts_with("pg_toast"))
        revive(oid, named->second, encoding.to_utf8(row.name("typname")));
    });
    name_lost_schemas();
  }

  void revive(Oid oid, const std::string& schema, const std::string& name) {
    auto file = unclaimed_.end();
    for (const Oid tablespace : tablespaces_) {
      if (file == unclaimed_.end()) file = unclaimed_.find({tablespace, database_.oid, oid});
    }
    if (file == unclaimed_.end()) return;
    const Handler heap{.symbol = "heap_tableam_handler"};
    Relation& table = database_.relations[oid] = {
        .oid = oid, .schema = schema, .name = name, .locator = file->first, .handler = heap};
    // Its TOAST table was made next. Each value's pointer will tell if this is the wrong one.
    const auto next = unclaimed_.erase(file);
    if (next != unclaimed_.end() && next->second.holds_chunks) {
      table.toast = next->first.file_number;
      database_.relations[table.toast] = {.oid = table.toast,
                                          .schema = "pg_toast",
                                          .name = fmt::format("pg_toast_{}", oid.value),
                                          .kind = catalog::Kind::toast,
                                          .locator = next->first,
                                          .handler = heap,
                                          .owner = oid};
      unclaimed_.erase(next);
    }
    is_damaged_ = true;
    problems_.add(database_.name, table.qualified_name(),
                  {ProblemCode::columns_guessed,
                   "it has no row in pg_class, so it was named by pg_type, and read from the file "
                   "of its own OID"},
                  false, 1, "Make sure that the rows are the table's current ones.");
  }

  ClusterReader& reader_;
  Database& database_;
  workers::ProblemLog& problems_;
  bool is_damaged_ = false;
  std::vector<Oid> tablespaces_;  // in which it has a folder
  std::map<RelFileLocator, FileShape> unclaimed_;
};

// Returns whether all of pg_database could be read.
bool read_database_rows(ClusterReader& reader, const MappedCatalogs& shared,
                        std::vector<Database>& databases, workers::ProblemLog& problems) {
  bool is_whole = true;
  const catalog::Source source = reader.source([&](const Damage& damage) {
    is_whole = false;
    report_catalog_damage(problems, "", damage);
  });
  catalog::scan_rows(source, {kGlobalTablespace, {}, shared.file_of(catalog::kPgDatabase)},
                     [&](const HeapTuple& row) {
                       Database found = catalog::read_database_row(row, source.directory.version());
                       // Where fates are guessed, two versions of a row may both count as live.
                       std::erase_if(databases, [&](const Database& known) {
                         return known.oid == found.oid || known.name == found.name;
                       });
                       databases.push_back(std::move(found));
                     });
  return is_whole && !databases.empty();
}

// A database's catalogs are in its default tablespace.
bool holds_catalogs(ClusterReader& reader, Folder folder) {
  const std::vector<RelFileLocator> files = reader.files_in(folder);
  return !files.empty() && files.front().file_number < catalog::kFirstUserOid;
}

}  // namespace

void report_catalog_damage(workers::ProblemLog& problems, std::string_view database,
                           const Damage& damage) {
  const bool is_guess = damage.code() == ProblemCode::columns_guessed;
  problems.add(database, "",
               {is_guess ? damage.code() : ProblemCode::catalog, damage.what(), damage.offset(),
                damage.block()},
               false, 1,
               "The export has used what remains. Make sure that the tables and columns that you "
               "expect are there. --columns exports a table with the columns that you give.");
}

CatalogRemains read_catalog_remains(ClusterReader& reader, const Selection& selection,
                                    workers::ProblemLog& problems) {
  CatalogRemains remains;
  std::vector<Database>& databases = remains.databases;
  const MappedCatalogs shared(reader, {kGlobalTablespace});
  const bool is_whole = read_database_rows(reader, shared, databases, problems);

  std::set<Oid> unlisted;
  for (const Folder folder : reader.folders()) {
    if (std::ranges::count(databases, folder.database, &Database::oid) > 0 ||
        !holds_catalogs(reader, folder))
      continue;
    if (is_whole) {
      // An interrupted CREATE DATABASE leaves such a folder.
      if (selection.databases.empty()) {
        remains.strays.push_back(
            {.path = reader.cluster().directory.database_path(folder.tablespace, folder.database),
             .is_suspect = reader.outcomes().awaits_recovery()});
      }
      continue;
    }
    unlisted.insert(folder.database);
    databases.push_back(
        {folder.database, std::to_string(folder.database.value), folder.tablespace, kUtf8Encoding});
  }

  if (databases.empty()) {
    throw Error("no database was found", reader.cluster().directory.path("base"),
                "Make sure that this user may read that folder, and that it is mounted. --file "
                "exports a table's file by itself.");
  }
  const catalog::DatabaseChoice choice = catalog::choose_databases(databases, selection);
  for (Database& database : databases) {
    if (!choice.selected.contains(database.oid) ||
        (database.name == "template0" && !choice.named.contains(database.oid)))
      continue;
    if (unlisted.contains(database.oid)) {
      problems.add(database.name, "",
                   {ProblemCode::columns_guessed,
                    "pg_database has lost this database, so it is named by its OID, and its text "
                    "is taken for UTF-8"},
                   false, 1,
                   "If it has another encoding, export its tables with --file, which takes text as "
                   "it is.");
    }
    DatabaseRemains(reader, database, problems).read(shared, remains.strays);
  }
  return remains;
}

}  // namespace pgpvac::row_export
