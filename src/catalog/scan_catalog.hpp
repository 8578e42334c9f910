// Reading a catalog's rows by column name.
#pragma once

#include "catalog/catalog.hpp"
#include "format/catalog_row.hpp"

namespace pgpvac::catalog {

// Visits the rows that a new transaction would see. The database's pg_class has been read, and
// says which file the catalog is in.
template <const CatalogDefinition& kCatalog, typename Visit>
void scan_catalog(const Source& source, const Database& database, Visit visit) {
  const Version& version = source.directory.version();
  scan_rows(source, database.at(kCatalog.oid).locator,
            [&](const HeapTuple& tuple) { visit(CatalogRow<kCatalog>(tuple, version)); });
}

}  // namespace pgpvac::catalog
