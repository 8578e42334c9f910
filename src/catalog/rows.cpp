#include "catalog/rows.hpp"

#include "format/array.hpp"
#include "format/catalog_row.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {
namespace {

constexpr ColumnLayout kTextElement{ColumnLayout::kVarlena, 4};  // of a text[]
constexpr std::int32_t kInvalidDatabase = -2;  // DATCONNLIMIT_INVALID_DB, pg_database.h
// A view, a composite type, a foreign table, a partitioned table and a partitioned index.
constexpr std::string_view kKindsWithoutFiles = "vcfpI";

}  // namespace

NamedValues read_named_values(Bytes array) {
  NamedValues values;
  for (ArrayCursor elements(array, kTextElement); !elements.at_end();) {
    const std::optional<Bytes> element = elements.next();
    const std::string_view text = element ? as_text(Varlena(*element).payload()) : "";
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      values.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return values;
}

Oid read_class_oid(const HeapTuple& tuple, const Version& version) {
  return CatalogRow<pg_catalog::kClass>(tuple, version).oid();
}

Statistics read_statistics(const HeapTuple& tuple, const Version& version) {
  const CatalogRow<pg_catalog::kClass> row(tuple, version);
  return {.pages = row.get<std::uint32_t>("relpages"),
          .tuples = row.get<float>("reltuples"),
          .all_visible = row.get<std::uint32_t>("relallvisible"),
          .all_frozen = row.get_if_present<std::uint32_t>("relallfrozen").value_or(0),
          .frozen_xid = row.get<Xid>("relfrozenxid"),
          .min_multi = row.get<MultiXactId>("relminmxid")};
}

void write_statistics(MutableBytes values, const Statistics& statistics, const Version& version) {
  const CatalogRowWriter<pg_catalog::kClass> row(values, version);
  row.set("relpages", statistics.pages);
  row.set("reltuples", statistics.tuples);
  row.set("relallvisible", statistics.all_visible);
  row.set_if_present("relallfrozen", statistics.all_frozen);
  row.set("relfrozenxid", statistics.frozen_xid);
  row.set("relminmxid", statistics.min_multi);
}

ClassRow read_class_row(const HeapTuple& tuple, const Version& version) {
  const CatalogRow<pg_catalog::kClass> row(tuple, version);
  ClassRow result{.schema = row.get<Oid>("relnamespace"), .shared = row.flag("relisshared")};
  Relation& relation = result.relation;
  relation.oid = row.oid();
  relation.name = row.name("relname");
  relation.method = row.get<Oid>("relam");
  relation.locator.file_number = row.get<Oid>("relfilenode");
  relation.locator.tablespace = row.get<Oid>("reltablespace");
  relation.toast = row.get<Oid>("reltoastrelid");
  relation.persistence = row.get<Persistence>("relpersistence");
  relation.kind = row.get<Kind>("relkind");
  relation.column_count = row.get<std::uint16_t>("relnatts");
  relation.has_oids = row.get_if_present<char>("relhasoids").value_or(0) != 0;
  if (relation.has_rows() && !version.has_table_access_methods()) {
    relation.method_name = "heap";
    relation.handler = {.symbol = "heap_tableam_handler"};
  }
  // Before 12, a view and the like have a file number too, which a table may take as its own.
  if (kKindsWithoutFiles.find(static_cast<char>(relation.kind)) != std::string_view::npos)
    relation.locator.file_number = {};
  relation.statistics = read_statistics(tuple, version);
  if (const auto options = row.variable("reloptions"))
    relation.options = read_named_values(Varlena(*options).inline_value());
  return result;
}

Database read_database_row(const HeapTuple& tuple, const Version& version) {
  const CatalogRow<pg_catalog::kDatabase> row(tuple, version);
  return {.oid = row.oid(),
          .name = row.name("datname"),
          .tablespace = row.get<Oid>("dattablespace"),
          .encoding = row.get<std::int32_t>("encoding"),
          .half_dropped = row.get<std::int32_t>("datconnlimit") == kInvalidDatabase,
          .frozen_xid = row.get<Xid>("datfrozenxid"),
          .min_multi = row.get<MultiXactId>("datminmxid")};
}

void write_database_horizons(MutableBytes values, Xid frozen_xid, MultiXactId min_multi,
                             const Version& version) {
  const CatalogRowWriter<pg_catalog::kDatabase> row(values, version);
  row.set("datfrozenxid", frozen_xid);
  row.set("datminmxid", min_multi);
}

}  // namespace pgpvac::catalog
