// The column lists in format/pg_catalog*.hpp, against what the server says of its own catalogs.
#include <fmt/core.h>

#include "format/pg_catalog_classes.hpp"
#include "format/pg_catalog_export.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

// Both functions give a line for each column: its number, name, type, length and alignment, and
// whether it has a fixed length but may be NULL.
std::string listed_columns(const CatalogDefinition& catalog, int major) {
  std::string lines;
  int number = 0;
  for (const CatalogColumn& column : catalog.columns) {
    if (!column.majors.contains(major)) continue;
    const auto [type, layout] = define(column.type, major);
    if (++number > 1) lines += '\n';
    lines += fmt::format("{} {} {} {} {} {}", number, column.name, type, layout.length,
                         layout.alignment, column.nullable == Nullable::yes);
  }
  return lines;
}

std::string server_columns(Cluster& cluster, Oid catalog) {
  return cluster.sql(fmt::format(R"(
      select string_agg(concat_ws(' ', attnum, attname, typname, attlen,
                          case attalign when 'c' then 1 when 's' then 2 when 'i' then 4 when 'd' then 8 end,
                          (attlen > 0 and not attnotnull)::text), E'\n' order by attnum)
      from pg_attribute join pg_type on pg_type.oid = atttypid
      where attrelid = {} and attnum > 0)",
                                 catalog.value));
}

}  // namespace

TEST_CASE("each catalog has the columns that are listed for its major", "[short]") {
  Cluster cluster;
  const Running server(cluster);
  std::vector<const CatalogDefinition*> catalogs(pg_catalog::kAll.begin(), pg_catalog::kAll.end());
  catalogs.insert(catalogs.end(), pg_catalog::kForExport.begin(), pg_catalog::kForExport.end());
  catalogs.insert(catalogs.end(), pg_catalog::kForClasses.begin(), pg_catalog::kForClasses.end());
  for (const CatalogDefinition* catalog : catalogs) {
    const std::string name(catalog->name);
    CAPTURE(name);
    if (name == "pg_sequence" && server_major() < 10) continue;
    CHECK(cluster.number(fmt::format("select '{}'::regclass::oid", name)) == catalog->oid.value);
    CHECK(listed_columns(*catalog, server_major()) == server_columns(cluster, catalog->oid));
  }
}

}  // namespace pgpvac::test
