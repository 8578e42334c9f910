// The columns of each system catalog that we read, in the order of a row's values.
//
// One list serves all majors. A column that moved or changed its type has one entry for each of
// its forms. format/catalog_row.hpp computes the offsets from these lists, and the integration
// test catalog_layout_test.cpp compares them with each server's pg_attribute.
#pragma once

#include <array>

#include "format/catalog_definition.hpp"

namespace pgpvac::pg_catalog {

using enum CatalogType;

// Older majors keep a row's OID in the tuple's header. CatalogRow::oid() reads both forms.
inline constexpr CatalogColumn kOidColumn{"oid", oid, Majors::from(12)};

inline constexpr auto kDatabaseColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"datname", name},
    {"datdba", oid},
    {"encoding", int4},
    {"datcollate", name, Majors::up_to(14)},
    {"datctype", name, Majors::up_to(14)},
    {"datlocprovider", character, Majors::from(15)},
    {"datistemplate", boolean},
    {"datallowconn", boolean},
    {"dathasloginevt", boolean, Majors::from(17)},
    {"datconnlimit", int4},
    {"datlastsysoid", oid, Majors::up_to(14)},
    {"datfrozenxid", xid},
    {"datminmxid", xid},
    {"dattablespace", oid},
    {"datcollate", text, Majors::from(15)},
    {"datctype", text, Majors::from(15)},
    {"daticulocale", text, Majors{15, 16}},
    {"datlocale", text, Majors::from(17)},
    {"daticurules", text, Majors::from(16)},
    {"datcollversion", text, Majors::from(15)},
    {"datacl", aclitem_array},
});
// DatabaseRelationId, pg_database_d.h
inline constexpr CatalogDefinition kDatabase{"pg_database", Oid{1262}, kDatabaseColumns};

inline constexpr auto kDbRoleSettingColumns = std::to_array<CatalogColumn>({
    {"setdatabase", oid},
    {"setrole", oid},
    {"setconfig", text_array},
});
// DbRoleSettingRelationId, pg_db_role_setting_d.h
inline constexpr CatalogDefinition kDbRoleSetting{"pg_db_role_setting", Oid{2964},
                                                  kDbRoleSettingColumns};

inline constexpr auto kClassColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"relname", name},
    {"relnamespace", oid},
    {"reltype", oid},
    {"reloftype", oid},
    {"relowner", oid},
    {"relam", oid},
    {"relfilenode", oid},
    {"reltablespace", oid},
    {"relpages", int4},
    {"reltuples", float4},
    {"relallvisible", int4},
    {"relallfrozen", int4, Majors::from(18)},
    {"reltoastrelid", oid},
    {"relhasindex", boolean},
    {"relisshared", boolean},
    {"relpersistence", character},
    {"relkind", character},
    {"relnatts", int2},
    {"relchecks", int2},
    {"relhasoids", boolean, Majors::up_to(11)},
    {"relhaspkey", boolean, Majors::up_to(10)},
    {"relhasrules", boolean},
    {"relhastriggers", boolean},
    {"relhassubclass", boolean},
    {"relrowsecurity", boolean},
    {"relforcerowsecurity", boolean},
    {"relispopulated", boolean},
    {"relreplident", character},
    {"relispartition", boolean, Majors::from(10)},
    {"relrewrite", oid, Majors::from(11)},
    {"relfrozenxid", xid},
    {"relminmxid", xid},
    {"relacl", aclitem_array},
    {"reloptions", text_array},
    {"relpartbound", pg_node_tree, Majors::from(10)},
});
// RelationRelationId, pg_class_d.h
inline constexpr CatalogDefinition kClass{"pg_class", Oid{1259}, kClassColumns};

inline constexpr auto kNamespaceColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"nspname", name},
    {"nspowner", oid},
    {"nspacl", aclitem_array},
});
// NamespaceRelationId, pg_namespace_d.h
inline constexpr CatalogDefinition kNamespace{"pg_namespace", Oid{2615}, kNamespaceColumns};

inline constexpr auto kAmColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"amname", name},
    {"amhandler", regproc},
    {"amtype", character},
});
// AccessMethodRelationId, pg_am_d.h
inline constexpr CatalogDefinition kAm{"pg_am", Oid{2601}, kAmColumns};

inline constexpr auto kIndexColumns = std::to_array<CatalogColumn>({
    {"indexrelid", oid},         {"indrelid", oid},
    {"indnatts", int2},          {"indnkeyatts", int2, Majors::from(11)},
    {"indisunique", boolean},    {"indnullsnotdistinct", boolean, Majors::from(15)},
    {"indisprimary", boolean},   {"indisexclusion", boolean},
    {"indimmediate", boolean},   {"indisclustered", boolean},
    {"indisvalid", boolean},     {"indcheckxmin", boolean},
    {"indisready", boolean},     {"indislive", boolean},
    {"indisreplident", boolean}, {"indkey", int2vector},
    {"indcollation", oidvector}, {"indclass", oidvector},
    {"indoption", int2vector},   {"indexprs", pg_node_tree},
    {"indpred", pg_node_tree},
});
// IndexRelationId, pg_index_d.h
inline constexpr CatalogDefinition kIndex{"pg_index", Oid{2610}, kIndexColumns};

inline constexpr auto kInheritsColumns = std::to_array<CatalogColumn>({
    {"inhrelid", oid},
    {"inhparent", oid},
    {"inhseqno", int4},
    {"inhdetachpending", boolean, Majors::from(14)},
});
// InheritsRelationId, pg_inherits_d.h
inline constexpr CatalogDefinition kInherits{"pg_inherits", Oid{2611}, kInheritsColumns};

inline constexpr auto kAttributeColumns = std::to_array<CatalogColumn>({
    {"attrelid", oid},
    {"attname", name},
    {"atttypid", oid},
    {"attstattarget", int4, Majors::up_to(15)},
    {"attlen", int2},
    {"attnum", int2},
    {"attndims", int4, Majors::up_to(15)},
    {"attcacheoff", int4, Majors::up_to(17)},
    {"atttypmod", int4},
    {"attndims", int2, Majors::from(16)},
    {"attbyval", boolean},
    {"attstorage", character, Majors::up_to(13)},
    {"attalign", character},
    {"attstorage", character, Majors::from(14)},
    {"attcompression", character, Majors::from(14)},
    {"attnotnull", boolean},
    {"atthasdef", boolean},
    {"atthasmissing", boolean, Majors::from(11)},
    {"attidentity", character, Majors::from(10)},
    {"attgenerated", character, Majors::from(12)},
    {"attisdropped", boolean},
    {"attislocal", boolean},
    {"attinhcount", int4, Majors::up_to(15)},
    {"attinhcount", int2, Majors::from(16)},
    {"attstattarget", int2, Majors{16, 16}},
    {"attcollation", oid},
    {"attstattarget", int2, Majors::from(17), Nullable::yes},
    {"attacl", aclitem_array},
    {"attoptions", text_array},
    {"attfdwoptions", text_array},
    {"attmissingval", anyarray, Majors::from(11)},
});
// AttributeRelationId, pg_attribute_d.h
inline constexpr CatalogDefinition kAttribute{"pg_attribute", Oid{1249}, kAttributeColumns};

inline constexpr auto kTypeColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"typname", name},
    {"typnamespace", oid},
    {"typowner", oid},
    {"typlen", int2},
    {"typbyval", boolean},
    {"typtype", character},
    {"typcategory", character},
    {"typispreferred", boolean},
    {"typisdefined", boolean},
    {"typdelim", character},
    {"typrelid", oid},
    {"typsubscript", regproc, Majors::from(14)},
    {"typelem", oid},
    {"typarray", oid},
    {"typinput", regproc},
    {"typoutput", regproc},
    {"typreceive", regproc},
    {"typsend", regproc},
    {"typmodin", regproc},
    {"typmodout", regproc},
    {"typanalyze", regproc},
    {"typalign", character},
    {"typstorage", character},
    {"typnotnull", boolean},
    {"typbasetype", oid},
    {"typtypmod", int4},
    {"typndims", int4},
    {"typcollation", oid},
    {"typdefaultbin", pg_node_tree},
    {"typdefault", text},
    {"typacl", aclitem_array},
});
// TypeRelationId, pg_type_d.h
inline constexpr CatalogDefinition kType{"pg_type", Oid{1247}, kTypeColumns};

inline constexpr auto kEnumColumns = std::to_array<CatalogColumn>({
    kOidColumn,
    {"enumtypid", oid},
    {"enumsortorder", float4},
    {"enumlabel", name},
});
// EnumRelationId, pg_enum_d.h
inline constexpr CatalogDefinition kEnum{"pg_enum", Oid{3501}, kEnumColumns};

inline constexpr std::array kAll{&kDatabase, &kDbRoleSetting, &kClass,     &kNamespace, &kAm,
                                 &kIndex,    &kInherits,      &kAttribute, &kType,      &kEnum};

}  // namespace pgpvac::pg_catalog
