// A type as SQL spells it, such as "timestamp(3) with time zone[]".
#pragma once

#include "catalog/type_catalog.hpp"
#include "modes/export/sql/tokens.hpp"

namespace pgpvac::row_export {

struct TypeName {
  Token start;
  std::string schema;  // empty if none is given
  std::string name;    // as pg_type has it, so "int4" for integer
  std::vector<std::string> arguments;
  std::string interval_fields;
  bool is_array = false;
};

struct FoundType {
  Oid oid;
  std::int32_t modifier;
};

// Both throw an Error that says what to write instead.
TypeName parse_type_name(Tokens& tokens);
FoundType find_type(const TypeName& name, const catalog::TypeCatalog& types, const Tokens& tokens);

}  // namespace pgpvac::row_export
