// Reading a catalog that an export can do without.
#pragma once

#include "base/error.hpp"
#include "catalog/scan_catalog.hpp"
#include "format/pg_catalog_export.hpp"
#include "format/varlena.hpp"

namespace pgpvac::catalog {

// Visits the rows that can be read, and passes over damage in silence. Most of such a catalog has
// nothing to do with the exported tables, so its callers report only what they then miss.
template <const CatalogDefinition& kCatalog, typename Visit>
void scan_remains(Source source, const Database& database, Visit visit) {
  if (database.find(kCatalog.oid) == nullptr) return;
  source.on_damage = [](const Damage&) {};
  try {
    scan_catalog<kCatalog>(source, database, visit);
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
}

// A text column of a catalog's row. It is empty if the value is NULL or out of line.
inline std::string inline_text(std::optional<Bytes> stored) {
  if (!stored || Varlena(*stored).form() == Varlena::Form::external) return "";
  return std::string(as_text(Varlena(*stored).inline_value()));
}

}  // namespace pgpvac::catalog
