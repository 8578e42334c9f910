// The types of one database, and which decoder each needs.
#pragma once

#include <memory>

#include "catalog/columns.hpp"
#include "catalog/type_catalog.hpp"
#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {

// A column, and how its values become text.
struct Field {
  catalog::Column column;
  Decoder decoder;
};

// Whether --export writes the column. Unlike a salvage, it keeps the values of stored generated
// columns, which its script makes as plain ones.
inline bool has_values(const catalog::Column& column) {
  return !column.dropped && !column.is_virtual;
}

// The decoders that it gives out do not refer to it, and read no file.
class Types {
 public:
  // Without catalogs: the built-in types, and those of the extensions that have decoders. The
  // default encoding, SQL_ASCII, lets all text through unchecked.
  explicit Types(const Version& version, std::int32_t encoding = 0);
  // Reads what remains of the catalogs, and never throws Damage. Damage to pg_attribute, pg_type
  // and pg_enum goes to the source's handler, if it has one. `database` and what `source` refers to
  // must outlive the object.
  Types(const catalog::Source& source, const catalog::Database& database);

  // In the order of a tuple's values, with the dropped columns. Throws Damage if pg_attribute lacks
  // one of the table's columns.
  std::vector<Field> fields_of(const catalog::Relation& table) const;
  // For a type that is not covered, the decoder throws a Damage that says so. A value that the type
  // modifier does not allow is Damage too.
  Decoder decoder_for(Oid type, std::int32_t modifier = catalog::kNoModifier) const;

  const catalog::TypeCatalog& catalog() const { return catalog_; }

 private:
  std::shared_ptr<const Decoder> shared_decoder(Oid type, std::int32_t modifier) const;
  // The result is empty if the type is not covered.
  Decoder make_decoder(const catalog::Type& type, std::int32_t modifier) const;

  catalog::TypeCatalog catalog_;
  // Each is made once, since that may read a catalog, or visit many nested types.
  mutable std::map<std::pair<Oid, std::int32_t>, std::shared_ptr<const Decoder>> decoders_;
};

}  // namespace pgpvac::row_export
