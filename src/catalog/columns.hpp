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
  bool dropped = false;  // older tuples still hold its values
  bool generated = false;
  bool by_value = false;
  // Its stored value in the tuples that are older than the column. Nothing means NULL.
  std::optional<std::vector<std::byte>> missing_value;
};

// The columns of all tables of one database.
class Columns {
 public:
  // Throws Damage, apart from what the source's handler takes.
  Columns(const Source& source, const Database& database);

  // In the order of a tuple's values. Damage if one is missing or described twice.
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
  std::map<Oid, std::string> labels;  // of an enum
};

// Throws Damage, apart from what the source's handler takes.
std::map<Oid, Type> read_types(const Source& source, const Database& database);

}  // namespace pgpvac::catalog
