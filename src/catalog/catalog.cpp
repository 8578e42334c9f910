#include "catalog/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.hpp"
#include "base/units.hpp"
#include "catalog/encoding.hpp"
#include "catalog/rows.hpp"
#include "catalog/scan_catalog.hpp"
#include "format/array.hpp"
#include "format/relation_mapper.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {
namespace {

using pg_catalog::kAm;
using pg_catalog::kIndex;
using pg_catalog::kInherits;
using pg_catalog::kNamespace;

// The server's own handler functions have the same OIDs in every cluster (fmgroids.h).
Handler built_in_handler(Oid function) {
  constexpr auto kSymbols = std::to_array<std::pair<Oid, const char*>>({
      {Oid{3}, "heap_tableam_handler"},  // F_HEAP_TABLEAM_HANDLER
      {Oid{330}, "bthandler"},           // F_BTHANDLER
      {Oid{331}, "hashhandler"},         // F_HASHHANDLER
      {Oid{332}, "gisthandler"},         // F_GISTHANDLER
      {Oid{333}, "ginhandler"},          // F_GINHANDLER
      {Oid{334}, "spghandler"},          // F_SPGHANDLER
      {Oid{335}, "brinhandler"},         // F_BRINHANDLER
  });
  for (const auto& [oid, symbol] : kSymbols) {
    if (oid == function) return {.symbol = symbol};
  }
  return {};
}

RelationMapper global_mapper(const Source& source) {
  return read_mapper(source, kGlobalTablespace, {});
}

// `oids` is an oidvector, which is laid out as an array.
bool are_built_in(std::optional<Bytes> oids) {
  if (!oids) return false;
  const std::vector<std::byte> array = Varlena(*oids).inline_value();
  for (ArrayCursor elements(array, {sizeof(Oid), alignof(Oid)}); !elements.at_end();) {
    const std::optional<Bytes> oid = elements.next();
    if (!oid || load<Oid>(oid->data()) >= kFirstUserOid) return false;
  }
  return true;
}

class RelationReader {
 public:
  RelationReader(const Source& source, Database& database, CatalogFile file_of)
      : source_(source),
        file_of_(std::move(file_of)),
        version_(source.directory.version()),
        database_(database),
        encoding_(database.encoding) {}

  void read() {
    read_classes();
    name_schemas();
    name_methods();
    attach_indexes();
    attach_partitions();
    find_rivals();
    attach_toast_tables();
    if (is_unsettled()) tie_up_loose_ends();
  }

  void read_remains() {
    read_classes();
    assume_catalogs();
    name_schemas();
    attach_partitions();
    // The rows of a table can be read without pg_am and pg_index, so their damage is no loss.
    source_.on_damage = [](const Damage&) {};
    name_methods();
    assume_heaps();
    attach_indexes();
    find_rivals();
    attach_toast_tables();
  }

 private:
  Relation* find(Oid oid) {
    const auto found = database_.relations.find(oid);
    return found != database_.relations.end() ? &found->second : nullptr;
  }

  bool is_unsettled() const { return source_.transactions.is_unsettled(); }

  // Beside a running server, a row can have two live versions on disk: the page with the new one
  // has been written, and the page on which the old one was ended has not. Makes room for `tuple`
  // if it is the later version, and returns whether it is.
  bool supersede(Oid oid, const HeapTuple& tuple) {
    const Xid xmin = tuple.header().xmin_frozen() ? Xid{} : tuple.header().xmin;
    const auto [known, is_first] = inserters_.try_emplace(oid, xmin);
    if (!is_first && xmin.precedes(known->second)) return false;
    known->second = xmin;
    database_.relations.erase(oid);
    return true;
  }

  // The pages of such a server's catalogs are from different moments, and later than pg_control.
  void tie_up_loose_ends() {
    assume_heaps();
    for (auto& [oid, relation] : database_.relations) {
      if (find(relation.toast) == nullptr) relation.toast = {};
      Statistics& statistics = relation.statistics;
      statistics.frozen_xid = older(statistics.frozen_xid, source_.transactions.next_xid().xid());
      statistics.min_multi = older(statistics.min_multi, source_.transactions.next_multi());
    }
  }

  void report(const Damage& damage) const {
    if (is_unsettled()) return;
    if (!source_.on_damage) throw Damage(damage);
    source_.on_damage(damage);
  }

  void read_classes() {
    const RelFileLocator pg_class{database_.tablespace, database_.oid, file_of_(kPgClass, false)};
    scan_tuples(source_, pg_class,
                [&](Tid tid, const HeapTuple& tuple, const mvcc::Verdict& verdict) {
                  if (!verdict.visible()) return;
                  ClassRow row = read_class_row(tuple, version_);
                  row.relation.row = tid;
                  row.relation.has_locked_row = verdict.xmax_open;
                  row.relation.name = encoding_.to_utf8(row.relation.name);
                  const Oid oid = row.relation.oid;
                  RelFileLocator& locator = row.relation.locator;
                  locator.database = row.shared ? Oid{} : database_.oid;
                  if (!locator.tablespace.valid()) locator.tablespace = database_.tablespace;
                  // relfilenode is zero for the catalogs whose file number is kept in
                  // pg_filenode.map.
                  if (!locator.file_number.valid() &&
                      (row.relation.has_rows() || row.relation.kind == Kind::index)) {
                    locator.file_number = file_of_(oid, row.shared);
                    row.relation.is_mapped = true;
                  }
                  if (is_unsettled() && !supersede(oid, tuple)) return;
                  if (!database_.relations.emplace(oid, std::move(row.relation)).second) {
                    throw Damage(ProblemCode::catalog,
                                 fmt::format("relation {} has two rows in pg_class", oid.value));
                  }
                  schemas_.emplace_back(oid, row.schema);
                });
  }

  void assume_catalogs() {
    for (const CatalogDefinition* lost :
         {&kNamespace, &kAm, &kIndex, &kInherits, &pg_catalog::kAttribute, &pg_catalog::kType}) {
      if (find(lost->oid) != nullptr) continue;
      database_.relations[lost->oid] = {
          .oid = lost->oid,
          .schema = "pg_catalog",
          .name = std::string(lost->name),
          .locator = {database_.tablespace, database_.oid, file_of_(lost->oid, false)}};
    }
  }

  void assume_heaps() {
    constexpr Oid kHeapMethod{2};  // HEAP_TABLE_AM_OID, pg_am_d.h
    for (auto& [oid, relation] : database_.relations) {
      if (relation.method == kHeapMethod) relation.handler = {.symbol = "heap_tableam_handler"};
    }
  }

  void attach_toast_tables() {
    for (const auto& [oid, relation] : database_.relations) {
      if (Relation* toast = find(relation.toast)) toast->owner = oid;
    }
  }

  void name_schemas() {
    std::map<Oid, std::string> names;
    scan_catalog<kNamespace>(source_, database_, [&](const CatalogRow<kNamespace>& row) {
      names[row.oid()] = encoding_.to_utf8(row.name("nspname"));
    });
    for (const auto& [oid, name] : names) database_.schemas.push_back(name);
    for (const auto& [relation, schema] : schemas_) {
      const auto name = names.find(schema);
      database_.relations.at(relation).schema =
          name != names.end() ? name->second : std::to_string(schema.value);
    }
  }

  void name_methods() {
    struct Method {
      std::string name;
      Oid handler;
    };
    std::map<Oid, Method> methods;
    std::map<Oid, Oid> built_in_by_handler;
    scan_catalog<kAm>(source_, database_, [&](const CatalogRow<kAm>& row) {
      const auto oid = row.oid();
      const Method& method =
          methods[oid] = {encoding_.to_utf8(row.name("amname")), row.get<Oid>("amhandler")};
      if (oid < kFirstUserOid) built_in_by_handler[method.handler] = oid;
    });
    std::set<Oid> lost;
    for (auto& [oid, relation] : database_.relations) {
      const auto method = methods.find(relation.method);
      if (method == methods.end()) {
        if (relation.method.valid() && lost.insert(relation.method).second)
          report({ProblemCode::catalog,
                  fmt::format("access method {} has no row in pg_am", relation.method.value)});
        continue;
      }
      relation.method_name = method->second.name;
      relation.handler = built_in_handler(method->second.handler);
      const auto built_in = built_in_by_handler.find(method->second.handler);
      if (built_in != built_in_by_handler.end()) relation.method = built_in->second;
    }
  }

  // pg_index and pg_class must agree. If we overlooked an index, we would free line pointers that
  // its entries still lead to, and those entries would later find unrelated rows.
  void attach_indexes() {
    scan_catalog<kIndex>(source_, database_, [&](const CatalogRow<kIndex>& row) {
      const auto index_oid = row.get<Oid>("indexrelid");
      Relation* index = find(index_oid);
      Relation* table = find(row.get<Oid>("indrelid"));
      if (index == nullptr || table == nullptr || index->owner.valid()) {
        throw Damage(ProblemCode::catalog,
                     fmt::format("pg_index and pg_class disagree on index {}", index_oid.value));
      }
      index->owner = table->oid;
      index->first_key_column = row.first_element("indkey");
      index->key_column_count = row.get_if_present<std::uint16_t>("indnkeyatts")
                                    .value_or(row.get<std::uint16_t>("indnatts"));
      index->is_unique = row.flag("indisunique");
      index->is_valid = row.flag("indisvalid");
      index->has_built_in_classes = are_built_in(row.variable("indclass"));
      index->is_partial = row.variable("indpred").has_value();
      if (index->kind == Kind::index && row.flag("indisready")) {
        table->indexes.push_back(index->oid);
      }
    });
    for (auto& [oid, relation] : database_.relations) {
      std::sort(relation.indexes.begin(), relation.indexes.end());
      if (relation.kind != Kind::index || relation.owner.valid()) continue;
      report({ProblemCode::catalog,
              fmt::format("index {} has no row in pg_index", relation.qualified_name())});
    }
  }

  void attach_partitions() {
    scan_catalog<kInherits>(source_, database_, [&](const CatalogRow<kInherits>& row) {
      Relation* parent = find(row.get<Oid>("inhparent"));
      if (parent != nullptr && parent->kind == Kind::partitioned_table) {
        parent->partitions.push_back(row.get<Oid>("inhrelid"));
      }
    });
  }

  void find_rivals() {
    std::vector<std::pair<RelFileLocator, Relation*>> claims;
    for (auto& [oid, relation] : database_.relations) {
      // A temporary relation's file name has a prefix, so another relation may have the same
      // number.
      if (relation.locator.file_number.valid() && relation.persistence != Persistence::temporary)
        claims.emplace_back(relation.locator, &relation);
    }
    std::sort(claims.begin(), claims.end());
    for (std::size_t i = 1; i < claims.size(); ++i) {
      if (claims[i].first != claims[i - 1].first) continue;
      claims[i].second->rival = claims[i - 1].second->oid;
      claims[i - 1].second->rival = claims[i].second->oid;
    }
  }

  Source source_;
  CatalogFile file_of_;
  const Version& version_;
  Database& database_;
  Encoding encoding_;
  std::vector<std::pair<Oid, Oid>> schemas_;  // each relation's OID and its relnamespace
  std::map<Oid, Xid> inserters_;              // for supersede(): the xmin of each relation's row
};

}  // namespace

std::string_view Relation::option(std::string_view option_name) const {
  const auto found = options.find(option_name);
  return found != options.end() ? std::string_view(found->second) : "";
}

std::optional<unsigned> Relation::fillfactor() const {
  constexpr std::int64_t kLeast = 10;  // HEAP_MIN_FILLFACTOR, rel.h, and the same for indexes
  const std::optional<std::int64_t> value = parse_integer(option("fillfactor"));
  if (!value) return std::nullopt;
  return static_cast<unsigned>(std::clamp<std::int64_t>(*value, kLeast, 100));
}

const Relation* Database::find(Oid relation) const {
  const auto found = relations.find(relation);
  return found != relations.end() ? &found->second : nullptr;
}

const Relation& Database::at(Oid relation) const {
  if (const Relation* found = find(relation)) return *found;
  throw Damage(ProblemCode::catalog,
               fmt::format("relation {} has no row in pg_class", relation.value));
}

RelationMapper read_mapper(const Source& source, Oid tablespace, Oid database) {
  const std::string path = fmt::format(
      "{}/{}", source.directory.database_path(tablespace, database), RelationMapper::kFileName);
  const auto file = read_file(path, kPageSize);
  if (!file) throw Damage(ProblemCode::file_missing, path + " is missing");
  try {
    return {*file, source.directory.version()};
  } catch (const Damage& damage) {
    throw Damage(damage.code(), fmt::format("{}: {}", path, damage.what()));
  }
}

RelFileLocator locate_pg_database(const Source& source) {
  return {kGlobalTablespace, {}, global_mapper(source).file_number(kPgDatabase)};
}

std::vector<Database> read_databases(const Source& source) {
  std::vector<Database> databases;
  scan_rows(source, locate_pg_database(source), [&](const HeapTuple& row) {
    Database database = read_database_row(row, source.directory.version());
    // Beside a running server, two versions of one row may seem live.
    if (source.transactions.is_unsettled())
      std::erase_if(databases, [&](const Database& other) { return other.oid == database.oid; });
    databases.push_back(std::move(database));
  });
  if (databases.empty()) throw Damage(ProblemCode::catalog, "pg_database lists no database");
  return databases;
}

void read_relations(const Source& source, Database& database) {
  try {
    const RelationMapper global = global_mapper(source);
    const RelationMapper local = read_mapper(source, database.tablespace, database.oid);
    RelationReader(source, database, [&](Oid catalog, bool shared) {
      return (shared ? global : local).file_number(catalog);
    }).read();
  } catch (const Damage&) {
    database.relations.clear();
    throw;
  }
}

void read_remaining_relations(const Source& source, Database& database,
                              const CatalogFile& file_of) {
  RelationReader(source, database, file_of).read_remains();
}

void require_own_file(const Database& database, const Relation& relation) {
  if (!relation.rival.valid()) return;
  throw Damage(ProblemCode::catalog,
               fmt::format("its file is left alone: pg_class gives file {} to {} as well",
                           relation.locator.file_number.value,
                           database.at(relation.rival).qualified_name()));
}

bool is_catalog(const Database& database, const Relation& table) {
  const Relation* owner = table.kind == Kind::toast ? database.find(table.owner) : nullptr;
  const Relation& main = owner != nullptr ? *owner : table;
  const auto option = main.options.find("user_catalog_table");
  return main.oid < kFirstUserOid ||
         (option != main.options.end() && parse_boolean(option->second).value_or(true));
}

}  // namespace pgpvac::catalog
