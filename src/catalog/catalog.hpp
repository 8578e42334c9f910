// Databases, tables and indexes, as the catalogs' own files describe them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/heap_scan.hpp"
#include "format/handler.hpp"
#include "format/index_description.hpp"
#include "format/pg_catalog.hpp"
#include "format/relation_mapper.hpp"

namespace pgpvac::catalog {

inline constexpr Oid kPgClass = pg_catalog::kClass.oid;
inline constexpr Oid kPgDatabase = pg_catalog::kDatabase.oid;
inline constexpr Oid kFirstUserOid{16384};  // FirstNormalObjectId, transam.h

// pg_class.relkind
enum class Kind : char {
  table = 'r',              // RELKIND_RELATION, pg_class.h
  toast = 't',              // RELKIND_TOASTVALUE
  materialized_view = 'm',  // RELKIND_MATVIEW
  partitioned_table = 'p',  // RELKIND_PARTITIONED_TABLE
  index = 'i',              // RELKIND_INDEX
  sequence = 'S',           // RELKIND_SEQUENCE
};

// pg_class.relpersistence
enum class Persistence : char {
  permanent = 'p',  // RELPERSISTENCE_PERMANENT, pg_class.h
  unlogged = 'u',   // RELPERSISTENCE_UNLOGGED
  temporary = 't',  // RELPERSISTENCE_TEMP
};

// The columns of pg_class that a vacuum keeps up to date.
struct Statistics {
  std::uint32_t pages = 0;        // relpages
  float tuples = 0;               // reltuples, which is negative if unknown
  std::uint32_t all_visible = 0;  // relallvisible
  std::uint32_t all_frozen = 0;   // relallfrozen, or zero in a major without it
  Xid frozen_xid;                 // relfrozenxid
  MultiXactId min_multi;          // relminmxid

  friend bool operator==(const Statistics&, const Statistics&) = default;
};

struct Relation {
  Oid oid;
  std::string schema;
  std::string name;
  Kind kind = Kind::table;  // or a letter that is not listed, such as a view's
  Persistence persistence = Persistence::permanent;
  RelFileLocator locator;
  // Its access method. If that was created with the handler of a built-in method, this is the
  // built-in method's OID, because the two have the same pages.
  Oid method;
  std::string method_name;
  Handler handler;               // of its access method
  std::size_t column_count = 0;  // relnatts, which also counts dropped columns
  Statistics statistics;
  std::map<std::string, std::string, std::less<>> options;  // reloptions

  Oid toast;                    // a table's TOAST table
  Oid owner;                    // the table that a TOAST table or an index belongs to
  std::vector<Oid> indexes;     // those that receive entries (indisready), even if not valid
  std::vector<Oid> partitions;  // without the partitions of these partitions
  Oid rival;                    // another relation with the same file, which is damage
  // For an index, the number of the table's column that is its first key, counted from 1. It is
  // zero if that key is an expression.
  std::size_t first_key_column = 0;
  std::size_t key_column_count = 0;  // indnkeyatts
  bool is_unique = false;
  bool is_valid = false;  // indisvalid
  bool is_partial = false;
  bool has_built_in_classes = false;  // all of its operator classes come with the server
  IndexDescription description;       // see cluster/extension_indexes.hpp

  Tid row;                      // in pg_class
  bool has_locked_row = false;  // a prepared transaction has locked, updated or deleted that row
  bool has_oids = false;        // relhasoids: each row has an OID in its header
  bool is_mapped = false;       // its file number is kept in pg_filenode.map

  bool shared() const { return !locator.database.valid(); }
  // Whether it stores tuples, in whatever access method.
  bool has_rows() const {
    return kind == Kind::table || kind == Kind::toast || kind == Kind::materialized_view;
  }
  bool is_heap() const {
    return has_rows() && handler.library.empty() && handler.symbol == "heap_tableam_handler";
  }
  // Empty if it is not set.
  std::string_view option(std::string_view option_name) const;
  std::optional<unsigned> fillfactor() const;
  std::string qualified_name() const { return schema + "." + name; }
};

struct Database {
  Oid oid;
  std::string name;
  Oid tablespace;
  std::int32_t encoding = 0;
  bool half_dropped = false;  // DROP DATABASE was interrupted
  Xid frozen_xid;             // datfrozenxid
  MultiXactId min_multi;      // datminmxid

  // Empty until read_relations().
  std::map<Oid, Relation> relations;
  std::vector<std::string> schemas;

  // Null if there is none.
  const Relation* find(Oid relation) const;
  // Throws Damage if there is none.
  const Relation& at(Oid relation) const;
};

// These throw Damage. If the source has an on_damage handler, damage that affects only one page or
// row goes to it instead, and the reading continues.
// The database is zero for the mapper of the shared catalogs.
RelationMapper read_mapper(const Source& source, Oid tablespace, Oid database);
RelFileLocator locate_pg_database(const Source& source);
std::vector<Database> read_databases(const Source& source);
void read_relations(const Source& source, Database& database);

// Stands in for pg_filenode.map: the number of the file that a system catalog is in.
using CatalogFile = std::function<Oid(Oid catalog, bool shared)>;
// As read_relations(), for a source with an on_damage handler and a caller that changes nothing. It
// does without any catalog that is lost, and without pg_class's rows for the catalogs themselves.
void read_remaining_relations(const Source& source, Database& database, const CatalogFile& file_of);

// Throws Damage if pg_class gives the relation's file to another relation too. We cannot tell whose
// pages it holds, so it must not be changed.
void require_own_file(const Database& database, const Relation& relation);

// Whether logical decoding reads the table with old snapshots: a system catalog, a table with the
// option user_catalog_table, or the TOAST table of either.
bool is_catalog(const Database& database, const Relation& table);

}  // namespace pgpvac::catalog
