// A database's catalogs, of one page each. It is part of state.cpp's target.
#pragma once

#include <set>

#include "catalog/columns.hpp"
#include "catalog/selection.hpp"
#include "modes/export/types.hpp"
#include "support/samples/heap.hpp"
#include "target.hpp"

namespace pgpvac::fuzz {

// pg_class, pg_namespace, pg_am, pg_index, pg_inherits, pg_attribute, pg_type and pg_enum.
inline constexpr std::array kCatalogs = {1259, 2615, 2601, 2610, 2611, 1249, 1247, 3501};

inline void expect_sound_selection(const std::vector<catalog::Database>& databases,
                                   const Options& options, const catalog::Source& source) {
  std::set<const catalog::Relation*> seen;
  for (const auto [database, table] : select_tables(databases, options, source.transactions)) {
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
  for (const int oid : kCatalogs)
    past.folder.write(fmt::format("base/5/{}", oid), input.page().bytes);

  const catalog::Source source{past.directory, past.transactions};
  std::vector<catalog::Database> databases = catalog::read_databases(source);
  catalog::Database& database = databases.front();
  catalog::read_relations(source, database);

  const catalog::Columns columns(source, database);
  const std::map<Oid, catalog::Type> types = catalog::read_types(source, database);
  for (const auto& [oid, relation] : database.relations) {
    for (const catalog::Column& column : columns.of(oid)) {
      const row_export::Decoder decoder =
          row_export::decoder_for(column.type, types, input.version());
      ensure(decoder && column.layout.length != 0, "each column has a decoder and a size");
      if (column.missing_value) decoder(*column.missing_value);
    }
  }
  Options options;
  expect_sound_selection(databases, options, source);
  options.selection.tables = {"s.parent"};
  expect_sound_selection(databases, options, source);
}

inline Page class_page(const Version& version) {
  const std::size_t toast_at = version.has_relallfrozen() ? 112 : 108;
  const std::uint16_t fixed_columns = version.has_relallfrozen() ? 31 : 30;
  const auto values = [&](int oid, std::string_view name, char kind, int toast = 0) {
    Item row = pack(oid, name);
    put(row, 68, 2200, Item(12), 2, oid == 1259 ? 0 : oid);
    put(row, toast_at, toast, '\0', false, 'p', kind, Item(24));
    return row;
  };
  std::vector<Item> rows;
  rows.reserve(kCatalogs.size());
  for (const int oid : kCatalogs) rows.push_back(frozen_row(fixed_columns, values(oid, "c", 'r')));
  rows.push_back(frozen_row(fixed_columns, values(16384, "parent", 'p')));
  rows.push_back(
      frozen_row(fixed_columns + 2, pack(values(16385, "child", 'r', 16386), '\3', Item(3),
                                         varlena(text_array("user_catalog_table=on")))));
  rows.push_back(frozen_row(fixed_columns, values(16386, "toast", 't')));
  rows.push_back(frozen_row(fixed_columns, values(16387, "index", 'i')));
  return heap_page(rows);
}

// The one column is a domain over an enum, and has a value for older rows.
inline Page attribute_page(const Version& version) {
  const AttributeRow shape = version.attribute_row();
  Item row = pack(16385, 'a');
  put(row, 68, 16391);
  put(row, shape.attlen, std::int16_t{4}, std::int16_t{1});
  put(row, shape.attalign, 'i');
  put(row, shape.atthasmissing, true);
  row.resize(shape.fixed_bytes + (version.attstattarget_is_nullable() ? 2 : 0));
  row =
      pack(padded(pack(row, '\3', '\3', '\3'), kMaxAlign), varlena(pack(1, 0, 16391, 1, 1, 16393)));
  return heap_page({frozen_row(static_cast<std::uint16_t>(shape.fixed_columns + 5), row)});
}

inline Page type_page(const Version& version) {
  const auto type = [&](int oid, char form, int inner, int input_function = 0) {
    Item row = pack(oid, 't');
    put(row, 76, std::int16_t{4}, '\0', form);
    put(row, version.typelem_offset(), inner, 0, input_function, Item(24), int{'i'}, inner);
    return frozen_row(1, row);
  };
  return heap_page({type(16390, 'e', 0), type(16391, 'd', 16390), type(16392, 'b', 16391, 750)});
}

inline std::vector<Item> catalog_pages(const Version& version) {
  const auto one_row = [](const Item& values) { return heap_page({frozen_row(1, values)}); };
  const auto name = [](char letter) { return padded(pack(letter), 64); };
  Item database = pack(History::kDatabase, name('d'));
  put(database, version.datfrozenxid_offset(), 3, 1, kDefaultTablespace);
  Item index = pack(16387, 16385);
  put(index, version.indisready_offset(), true);
  put(index, 48, std::int16_t{1});  // the first of indkey
  return {spelled(std::vector{one_row(database), class_page(version),
                              one_row(pack(2200, name('s'))), one_row(pack(2, name('h'), 3)),
                              one_row(index), one_row(pack(16385, 16384)), attribute_page(version),
                              type_page(version), one_row(pack(16393, 16390, 0, name('l')))})};
}

}  // namespace pgpvac::fuzz
