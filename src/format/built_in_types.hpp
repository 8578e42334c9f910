// The built-in types that a column can have, other than the catalogs' row types. Their OIDs are the
// same in every cluster (pg_type.dat), so they are known even when pg_type is lost.
#pragma once

#include "format/catalog_definition.hpp"
#include "format/version.hpp"

namespace pgpvac {

inline constexpr Oid kCatalogSchema{11};  // PG_CATALOG_NAMESPACE, pg_namespace_d.h

struct BuiltInType {
  Oid oid;
  std::string_view name;  // typname
  Oid array;              // typarray, which is zero if there are no arrays of it
  ColumnLayout layout;
  Majors majors = {};
  Oid inner = {};  // a range's subtype, or a multirange's range type
};

// Of all majors, by OID.
std::span<const BuiltInType> built_in_types();

// Whether a numeric can be Infinity or -Infinity.
bool has_infinite_numerics(const Version& version);

// The letter for each bit of an aclitem's privileges, from the lowest. ACL_ALL_RIGHTS_STR, acl.h
std::string_view privilege_letters(const Version& version);

}  // namespace pgpvac
