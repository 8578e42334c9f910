// Tables' columns and their types, from pg_attribute, pg_type and pg_enum.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

namespace pgpvac::catalog {

struct Column {
  std::string name;
  Oid type;
  ColumnLayout layout;
  bool dropped = false;  // tuples from before the drop still hold its values
  bool generated = false;
  bool by_value = false;
  Oid collation;
  // attmissingval: the value, in its stored form, for tuples that were written before the column
  // was added. Nothing means NULL.
  std::optional<std::vector<std::byte>> missing_value;
};

// The columns of all tables and indexes of one database.
class Columns {
 public:
  // Throws Damage, unless the source's on_damage handler takes it.
  Columns(const Source& source, const Database& database);

  // In the order of a tuple's values. Throws Damage if a column has no row in pg_attribute, or two.
  std::vector<Column> of(Oid table) const;

 private:
  std::map<Oid, std::multimap<std::size_t, Column>> by_table_;
};

struct Type {
  enum class Form { domain, enumeration, array, other };

  std::string name;
  Form form = Form::other;
  ColumnLayout layout;
  Oid inner;                          // a domain's base type, or an array's element type
  std::map<Oid, std::string> labels;  // an enum's labels, by the OID that is stored for each
};

// Throws Damage, unless the source's on_damage handler takes it.
std::map<Oid, Type> read_types(const Source& source, const Database& database);

}  // namespace pgpvac::catalog
