// A database's catalogs, of one page each. It is part of state.cpp's target.
#pragma once

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "catalog/selection.hpp"
#include "modes/export/sql/script.hpp"
#include "support/samples/heap_catalogs.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {

inline constexpr std::array kCatalogs = {pg_catalog::kClass.oid,    pg_catalog::kNamespace.oid,
                                         pg_catalog::kAm.oid,       pg_catalog::kIndex.oid,
                                         pg_catalog::kInherits.oid, pg_catalog::kAttribute.oid,
                                         pg_catalog::kType.oid,     pg_catalog::kEnum.oid};

inline void expect_sound_selection(const std::vector<catalog::Database>& databases,
                                   const catalog::Scope& scope, const catalog::Source& source) {
  std::set<const catalog::Relation*> seen;
  for (const auto [database, table] : select_tables(databases, scope, source.transactions)) {
    ensure(table->is_heap() && seen.insert(table).second, "each heap is selected once at most");
    catalog::is_catalog(*database, *table);
    for (const Oid index : table->indexes) {
      ensure(database->at(index).owner == table->oid, "a table's indexes are its own");
    }
  }
}

// The input is the page of pg_database, then those of kCatalogs.
inline void read_catalogs(Input& input) {
  History& past = history(input.version());
  past.folder.write("global/pg_filenode.map", mapper_file(input.version(), {1262}, {1262}));
  past.folder.write("base/5/pg_filenode.map", mapper_file(input.version(), {1259}, {1259}));
  past.folder.write("global/1262", input.page().bytes);
  for (const Oid oid : kCatalogs)
    past.folder.write(fmt::format("base/5/{}", oid.value), input.page().bytes);

  const catalog::Source source{past.directory, past.transactions};
  std::vector<catalog::Database> databases = catalog::read_databases(source);
  catalog::Database& database = databases.front();
  catalog::read_relations(source, database);

  const row_export::Types types(source, database);
  std::map<Oid, std::vector<row_export::Field>> fields;
  std::vector<row_export::ScriptTable> tables;
  for (const auto& [oid, relation] : database.relations) {
    fields[oid] = types.fields_of(relation);
    for (const auto& [column, decoder] : fields[oid]) {
      ensure(decoder && column.layout.length != 0, "each column has a decoder and a size");
      if (column.missing_value) decoder(*column.missing_value);
    }
    if (relation.has_rows())
      tables.push_back({oid, relation.schema, relation.name, fields[oid], "t.copy"});
  }
  const std::string script = row_export::make_script(types, tables).text;
  ensure(std::ranges::none_of(script, [](char one) { return is_control(one) && one != '\n'; }),
         "no control character of a name reaches the script");
  catalog::Scope scope;
  expect_sound_selection(databases, scope, source);
  scope.selection.tables = {"s.parent"};
  expect_sound_selection(databases, scope, source);
}

inline Page class_page(const Version& version) {
  const auto relation = [&](Oid oid, std::string_view name, char kind) {
    SampleRow<pg_catalog::kClass> row(version);
    row.set_oid(oid).set("relname", name_value(name)).set("relnamespace", 2200).set("relam", 2);
    row.set("relfilenode", oid == catalog::kPgClass ? Oid{} : oid);
    return row.set("relpersistence", 'p').set("relkind", kind);
  };
  std::vector<Item> rows;
  rows.reserve(kCatalogs.size());
  for (const Oid oid : kCatalogs) rows.push_back(relation(oid, "c", 'r').tuple());
  rows.push_back(relation({16384}, "parent", 'p').tuple());
  rows.push_back(relation({16385}, "child", 'r')
                     .set("reltoastrelid", 16386)
                     .tuple_with("reloptions", varlena(text_array("user_catalog_table=on"))));
  rows.push_back(relation({16386}, "toast", 't').tuple());
  rows.push_back(relation({16387}, "index", 'i').tuple());
  return heap_page(rows);
}

// The one column is a domain over an enum, and from 11 on has a value for older rows.
inline Page attribute_page(const Version& version) {
  SampleRow<pg_catalog::kAttribute> row(version);
  row.set("attrelid", 16385).set("attname", name_value("a")).set("atttypid", 16391);
  row.set("attlen", std::int16_t{4}).set("attnum", std::int16_t{1}).set("attalign", 'i');
  if (pg_catalog::kAttribute.place_of("attmissingval", version.major).column == nullptr)
    return heap_page({row.tuple()});
  row.set_if_present("atthasmissing", true);
  return heap_page({row.tuple_with("attmissingval", varlena(pack(1, 0, 16391, 1, 1, 16393)))});
}

inline Page type_page(const Version& version) {
  const auto type = [&](std::uint32_t oid, char form, int inner, int input_function = 0) {
    SampleRow<pg_catalog::kType> row(version);
    row.set_oid({oid}).set("typname", name_value("t")).set("typtype", form);
    row.set("typlen", std::int16_t{4}).set("typalign", 'i').set("typinput", input_function);
    return row.set("typelem", inner).set("typbasetype", inner).tuple();
  };
  return heap_page({type(16390, 'e', 0), type(16391, 'd', 16390), type(16392, 'b', 16391, 750)});
}

inline std::vector<Item> catalog_pages(const Version& version) {
  SampleRow<pg_catalog::kDatabase> database(version);
  database.set_oid(History::kDatabase).set("datname", name_value("d"));
  database.set("datfrozenxid", 3).set("datminmxid", 1).set("dattablespace", kDefaultTablespace);
  SampleRow<pg_catalog::kNamespace> schema(version);
  schema.set_oid({2200}).set("nspname", name_value("s"));
  SampleRow<pg_catalog::kAm> method(version);
  method.set_oid({2}).set("amname", name_value("h")).set("amhandler", 3);
  SampleRow<pg_catalog::kIndex> index(version);
  index.set("indexrelid", 16387).set("indrelid", 16385).set("indisready", true);
  const Item indkey = varlena(pack(1, 0, 21, 1, 0, std::int16_t{1}));
  SampleRow<pg_catalog::kInherits> partition(version);
  partition.set("inhrelid", 16385).set("inhparent", 16384);
  SampleRow<pg_catalog::kEnum> label(version);
  label.set_oid({16393}).set("enumtypid", 16390).set("enumlabel", name_value("l"));
  return {spelled(std::vector{heap_page({database.tuple()}), class_page(version),
                              heap_page({schema.tuple()}), heap_page({method.tuple()}),
                              heap_page({index.tuple_with("indkey", indkey)}),
                              heap_page({partition.tuple()}), attribute_page(version),
                              type_page(version), heap_page({label.tuple()})})};
}

}  // namespace pgpvac::fuzz
