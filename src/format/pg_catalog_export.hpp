// The columns of the system catalogs that only an export reads. They are listed, and tested, in the
// same way as those in format/pg_catalog.hpp.
#pragma once

#include "format/pg_catalog.hpp"

namespace pgpvac::pg_catalog {

inline constexpr auto kProcColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"proname", name},
    {"pronamespace", oid},
    {"proowner", oid},
    {"prolang", oid},
    {"procost", float4},
    {"prorows", float4},
    {"provariadic", oid},
    {"protransform", regproc, Majors::up_to(11)},
    {"prosupport", regproc, Majors::from(12)},
    {"proisagg", boolean, Majors::up_to(10)},
    {"proiswindow", boolean, Majors::up_to(10)},
    {"prokind", character, Majors::from(11)},
    {"prosecdef", boolean},
    {"proleakproof", boolean},
    {"proisstrict", boolean},
    {"proretset", boolean},
    {"provolatile", character},
    {"proparallel", character},
    {"pronargs", int2},
    {"pronargdefaults", int2},
    {"prorettype", oid},
    {"proargtypes", oidvector},
    {"proallargtypes", oid_array},
    {"proargmodes", character_array},
    {"proargnames", text_array},
    {"proargdefaults", pg_node_tree},
    {"protrftypes", oid_array},
    {"prosrc", text},
    {"probin", text},
    {"prosqlbody", pg_node_tree, Majors::from(14)},
    {"proconfig", text_array},
    {"proacl", aclitem_array},
});
// ProcedureRelationId, pg_proc_d.h
inline constexpr CatalogDefinition kProc{"pg_proc", Oid{1255}, kProcColumns};

inline constexpr auto kAuthidColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"rolname", name},
    {"rolsuper", boolean},
    {"rolinherit", boolean},
    {"rolcreaterole", boolean},
    {"rolcreatedb", boolean},
    {"rolcanlogin", boolean},
    {"rolreplication", boolean},
    {"rolbypassrls", boolean},
    {"rolconnlimit", int4},
    {"rolpassword", text},
    {"rolvaliduntil", timestamptz, {}, Nullable::yes},
});
// AuthIdRelationId, pg_authid_d.h
inline constexpr CatalogDefinition kAuthid{"pg_authid", Oid{1260}, kAuthidColumns};

inline constexpr auto kSequenceColumns = std::to_array<CatalogColumn>({
    {"seqrelid", oid},
    {"seqtypid", oid},
    {"seqstart", int8},
    {"seqincrement", int8},
    {"seqmax", int8},
    {"seqmin", int8},
    {"seqcache", int8},
    {"seqcycle", boolean},
});
// SequenceRelationId, pg_sequence_d.h. See Version::has_sequence_catalog().
inline constexpr CatalogDefinition kSequence{"pg_sequence", Oid{2224}, kSequenceColumns};

inline constexpr auto kDependColumns = std::to_array<CatalogColumn>({
    {"classid", oid},
    {"objid", oid},
    {"objsubid", int4},
    {"refclassid", oid},
    {"refobjid", oid},
    {"refobjsubid", int4},
    {"deptype", character},
});
// DependRelationId, pg_depend_d.h
inline constexpr CatalogDefinition kDepend{"pg_depend", Oid{2608}, kDependColumns};

inline constexpr auto kOperatorColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"oprname", name},
    {"oprnamespace", oid},
    {"oprowner", oid},
    {"oprkind", character},
    {"oprcanmerge", boolean},
    {"oprcanhash", boolean},
    {"oprleft", oid},
    {"oprright", oid},
    {"oprresult", oid},
    {"oprcom", oid},
    {"oprnegate", oid},
    {"oprcode", regproc},
    {"oprrest", regproc},
    {"oprjoin", regproc},
});
// OperatorRelationId, pg_operator_d.h
inline constexpr CatalogDefinition kOperator{"pg_operator", Oid{2617}, kOperatorColumns};

inline constexpr auto kExtensionColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"extname", name},
    {"extowner", oid},
    {"extnamespace", oid},
    {"extrelocatable", boolean},
    {"extversion", text},
    {"extconfig", oid_array},
    {"extcondition", text_array},
});
// ExtensionRelationId, pg_extension_d.h
inline constexpr CatalogDefinition kExtension{"pg_extension", Oid{3079}, kExtensionColumns};

inline constexpr auto kCollationColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"collname", name},
    {"collnamespace", oid},
    {"collowner", oid},
    {"collprovider", character, Majors::from(10)},
    {"collisdeterministic", boolean, Majors::from(12)},
    {"collencoding", int4},
    {"collcollate", name, Majors::up_to(14)},
    {"collctype", name, Majors::up_to(14)},
    {"collcollate", text, Majors::from(15)},
    {"collctype", text, Majors::from(15)},
    {"colliculocale", text, Majors{15, 16}},
    {"colllocale", text, Majors::from(17)},
    {"collicurules", text, Majors::from(16)},
    {"collversion", text, Majors::from(10)},
});
// CollationRelationId, pg_collation_d.h
inline constexpr CatalogDefinition kCollation{"pg_collation", Oid{3456}, kCollationColumns};

inline constexpr auto kRangeColumns = std::to_array<CatalogColumn>({
    {"rngtypid", oid},
    {"rngsubtype", oid},
    {"rngmultitypid", oid, Majors::from(14)},
    {"rngcollation", oid},
    {"rngsubopc", oid},
    {"rngcanonical", regproc},
    {"rngsubdiff", regproc},
});
// RangeRelationId, pg_range_d.h
inline constexpr CatalogDefinition kRange{"pg_range", Oid{3541}, kRangeColumns};

inline constexpr auto kTsDictColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"dictname", name},
    {"dictnamespace", oid},
    {"dictowner", oid},
    {"dicttemplate", oid},
    {"dictinitoption", text},
});
// TSDictionaryRelationId, pg_ts_dict_d.h
inline constexpr CatalogDefinition kTsDict{"pg_ts_dict", Oid{3600}, kTsDictColumns};

inline constexpr auto kTsConfigColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"cfgname", name},
    {"cfgnamespace", oid},
    {"cfgowner", oid},
    {"cfgparser", oid},
});
// TSConfigRelationId, pg_ts_config_d.h
inline constexpr CatalogDefinition kTsConfig{"pg_ts_config", Oid{3602}, kTsConfigColumns};

inline constexpr std::array kForExport{&kProc,      &kAuthid,    &kSequence, &kDepend, &kOperator,
                                       &kExtension, &kCollation, &kRange,    &kTsDict, &kTsConfig};

}  // namespace pgpvac::pg_catalog
