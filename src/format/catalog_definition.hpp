// How a system catalog is described: a list of named, typed columns, each with the majors that
// have it. The lists themselves are in format/pg_catalog.hpp.
#pragma once

#include <climits>
#include <span>
#include <string_view>

#include "format/heap_tuple.hpp"

namespace pgpvac {

// The types of the columns that we describe.
enum class CatalogType : std::uint8_t {
  boolean,
  character,
  int2,
  int4,
  int8,
  float4,
  oid,
  regproc,
  xid,
  timestamptz,
  name,
  text,
  pg_node_tree,
  int2vector,
  oidvector,
  character_array,
  oid_array,
  text_array,
  aclitem_array,
  anyarray,
};

// A type's typname, and its typlen and typalign, in pg_type.
struct TypeDefinition {
  std::string_view name;
  ColumnLayout layout;
};

constexpr TypeDefinition define(CatalogType type, int major) {
  using enum CatalogType;
  constexpr std::int16_t kVarlena = ColumnLayout::kVarlena;
  switch (type) {
    case boolean:
      return {"bool", {1, 1}};
    case character:
      return {"char", {1, 1}};
    case int2:
      return {"int2", {2, 2}};
    case int4:
      return {"int4", {4, 4}};
    case int8:
      return {"int8", {8, 8}};
    case float4:
      return {"float4", {4, 4}};
    case oid:
      return {"oid", {4, 4}};
    case regproc:
      return {"regproc", {4, 4}};
    case xid:
      return {"xid", {4, 4}};
    case timestamptz:
      return {"timestamptz", {8, 8}};
    case name:
      return {"name", {kNameLength, 1}};
    case text:
      return {"text", {kVarlena, 4}};
    case pg_node_tree:
      return {"pg_node_tree", {kVarlena, 4}};
    case int2vector:
      return {"int2vector", {kVarlena, 4}};
    case oidvector:
      return {"oidvector", {kVarlena, 4}};
    case character_array:
      return {"_char", {kVarlena, 4}};
    case oid_array:
      return {"_oid", {kVarlena, 4}};
    case text_array:
      return {"_text", {kVarlena, 4}};
    // From 16, an aclitem holds its privileges in 64 bits (AclMode, parsenodes.h).
    case aclitem_array:
      return {"_aclitem", {kVarlena, major >= 16 ? std::uint8_t{8} : std::uint8_t{4}}};
    case anyarray:
      return {"anyarray", {kVarlena, 8}};
  }
  return {};
}

// A range of majors that includes both of its ends.
struct Majors {
  int first = 0;
  int last = INT_MAX;

  static constexpr Majors from(int first) { return {first, INT_MAX}; }
  static constexpr Majors up_to(int last) { return {0, last}; }
  constexpr bool contains(int major) const { return first <= major && major <= last; }
};

enum class Nullable : bool { no, yes };

struct CatalogColumn {
  std::string_view name;
  CatalogType type;
  Majors majors = {};
  // Stated only for a type of fixed length. A value of variable length may always be NULL.
  Nullable nullable = Nullable::no;

  constexpr ColumnLayout layout(int major) const { return define(type, major).layout; }
};

// A row's leading columns that have a fixed length and are never NULL. They lie at the same
// offsets in every row, which is why the server can read them as a struct (FormData_pg_class).
struct FixedPart {
  std::size_t columns = 0;
  std::size_t bytes = 0;
};

// Where a column lies in the rows of one major.
struct ColumnPlace {
  // Null if the major does not have the column.
  const CatalogColumn* column = nullptr;
  // As much of the fixed part as precedes the column.
  FixedPart before;
  // The first column after the fixed part, or null if `column` is itself in the fixed part.
  const CatalogColumn* first_variable = nullptr;
};

struct CatalogDefinition {
  std::string_view name;
  Oid oid;
  std::span<const CatalogColumn> columns;  // of all majors

  // For a name that the major does not have, `before` is the whole fixed part.
  constexpr ColumnPlace place_of(std::string_view column_name, int major) const {
    ColumnPlace place;
    for (const CatalogColumn& column : columns) {
      if (!column.majors.contains(major)) continue;
      const ColumnLayout layout = column.layout(major);
      const bool fixed = layout.length > 0 && column.nullable == Nullable::no;
      if (!fixed && place.first_variable == nullptr) place.first_variable = &column;
      if (column.name == column_name) {
        place.column = &column;
        break;
      }
      if (place.first_variable != nullptr) continue;
      ++place.before.columns;
      place.before.bytes =
          align_up(place.before.bytes, layout.alignment) + static_cast<std::size_t>(layout.length);
    }
    return place;
  }

  constexpr FixedPart fixed_part(int major) const { return place_of({}, major).before; }
};

}  // namespace pgpvac
