#include "catalog/rows.hpp"

#include "support/catch.hpp"
#include "support/samples/heap_catalogs.hpp"

namespace pgpvac::catalog {
namespace {

// Holds the page that a HeapTuple points into.
struct StoredRow {
  explicit StoredRow(const Item& tuple) : page(heap_page({tuple})) {}

  HeapTuple tuple() const { return {page.view(), 1}; }

  Page page;
};

}  // namespace

// The numbers are offsetof() in the server's FormData structs.
TEST_CASE("column names lead to the server's offsets") {
  for (const Version& version : supported_versions()) {
    CAPTURE(version.major);
    // Before 12, the OID is no column. 11 has relrewrite, and 10 relispartition.
    const std::uint32_t oid = version.major >= 12 ? 4 : 0;
    // Each byte holds its own offset.
    Item values(250);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::byte>(i);
    const StoredRow stored(frozen_row(1, values));
    const auto offset = [](std::uint32_t value) { return value & 0xFF; };

    const CatalogRow<pg_catalog::kClass> relation(stored.tuple(), version);
    CHECK(offset(relation.get<std::uint32_t>("relfrozenxid")) == (version.major >= 18   ? 136
                                                                  : version.major >= 11 ? 132
                                                                                        : 128));
    CHECK(relation.get_if_present<std::uint32_t>("relallfrozen").has_value() ==
          version.has_relallfrozen());
    const CatalogRow<pg_catalog::kDatabase> database(stored.tuple(), version);
    CHECK(offset(database.get<std::uint32_t>("datconnlimit")) ==
          (version.major >= 15 ? 80 : 204 + oid));
    CHECK(offset(database.get<std::uint32_t>("datfrozenxid")) ==
          (version.major >= 15 ? 84 : 212 + oid));
    const CatalogRow<pg_catalog::kIndex> index(stored.tuple(), version);
    CHECK(index.get<std::uint8_t>("indisready") == (version.major >= 15   ? 20
                                                    : version.major >= 11 ? 19
                                                                          : 17));
    CHECK(offset(index.first_element("indkey")) == (version.major >= 11 ? 48 : 44));
    const CatalogRow<pg_catalog::kType> type(stored.tuple(), version);
    CHECK(offset(type.get<std::uint32_t>("typbasetype")) ==
          (version.major >= 14 ? 132 : 124 + oid));
    const CatalogRow<pg_catalog::kAttribute> attribute(stored.tuple(), version);
    constexpr std::array kAttalign{94, 94, 94, 94, 94, 93, 93, 87, 87, 83};
    CHECK(attribute.get<std::uint8_t>("attalign") == kAttalign.at(version.major - kOldestMajor));
  }
}

TEST_CASE("a column after the fixed part is found behind the others") {
  for (const Version& version : supported_versions()) {
    CAPTURE(version.major);
    const StoredRow stored(SampleRow<pg_catalog::kClass>(version)
                               .set_oid({16400})
                               .set("relname", name_value("orders"))
                               .tuple_with("reloptions", varlena(text_array("fillfactor=50"))));
    const Relation relation = read_class_row(stored.tuple(), version).relation;
    CHECK((relation.oid == Oid{16400} && relation.name == "orders"));
    CHECK(relation.options == NamedValues{{"fillfactor", "50"}});
    CHECK_FALSE(CatalogRow<pg_catalog::kClass>(stored.tuple(), version)
                    .variable_if_present("relpartbound"));
  }
}

TEST_CASE("statistics are read as they were written") {
  for (const Version& version : supported_versions()) {
    CAPTURE(version.major);
    Item values(pg_catalog::kClass.fixed_part(version.major).bytes);
    Statistics statistics{1, 2, 3, 4, {5}, {6}};
    write_statistics(values, statistics, version);
    if (!version.has_relallfrozen()) statistics.all_frozen = 0;
    const StoredRow stored(frozen_row(1, values));
    CHECK(read_statistics(stored.tuple(), version) == statistics);
    CHECK_FALSE(
        CatalogRow<pg_catalog::kClass>(stored.tuple(), version).get<Oid>("reltoastrelid").valid());
  }
}

TEST_CASE("a catalog row that is cut short is damage") {
  for (const Version& version : supported_versions()) {
    for (std::size_t size = 0; size < pg_catalog::kClass.fixed_part(version.major).bytes; ++size) {
      CAPTURE(version.major, size);
      Item values(size);
      CHECK_THROWS_AS(read_class_row(StoredRow(frozen_row(1, values)).tuple(), version), Damage);
      CHECK_THROWS_AS(write_statistics(values, {}, version), Damage);
    }
  }
}

}  // namespace pgpvac::catalog
