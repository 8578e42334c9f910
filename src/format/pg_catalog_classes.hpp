// The columns of the system catalogs that describe operator classes. They are listed, and tested,
// in the same way as those in format/pg_catalog.hpp.
#pragma once

#include "format/pg_catalog.hpp"

namespace pgpvac::pg_catalog {

inline constexpr auto kOpclassColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"opcmethod", oid},
    {"opcname", name},
    {"opcnamespace", oid},
    {"opcowner", oid},
    {"opcfamily", oid},
    {"opcintype", oid},
    {"opcdefault", boolean},
    {"opckeytype", oid},
});
// OperatorClassRelationId, pg_opclass_d.h
inline constexpr CatalogDefinition kOpclass{"pg_opclass", Oid{2616}, kOpclassColumns};

inline constexpr auto kAmprocColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"amprocfamily", oid},
    {"amproclefttype", oid},
    {"amprocrighttype", oid},
    {"amprocnum", int2},
    {"amproc", regproc},
});
// AccessMethodProcedureRelationId, pg_amproc_d.h
inline constexpr CatalogDefinition kAmproc{"pg_amproc", Oid{2603}, kAmprocColumns};

inline constexpr std::array kForClasses{&kOpclass, &kAmproc};

}  // namespace pgpvac::pg_catalog
