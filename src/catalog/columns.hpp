// Tables' columns and their types, from pg_attribute, pg_type and pg_enum.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

namespace pgpvac::catalog {

inline constexpr std::int32_t kNoModifier = -1;  // as an atttypmod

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
  std::int32_t modifier = kNoModifier;  // atttypmod, such as the length of a varchar
  bool is_virtual = false;    // generated whenever it is read, so that tuples hold NULL for it
  bool is_in_header = false;  // the OID of a table WITH OIDS, which is none of a tuple's values
};

// The columns of one database's relations.
class Columns {
 public:
  enum class Of {
    stored_relations,  // tables and indexes
    all_relations,     // also composite types, views, and whatever pg_class has lost
  };

  Columns() = default;
  // Throws Damage, unless the source's on_damage handler takes it.
  Columns(const Source& source, const Database& database, Of wanted = Of::stored_relations);

  // In the order of a tuple's values. Throws Damage if a column has no row in pg_attribute, or two.
  std::vector<Column> of(Oid table) const;

 private:
  std::map<Oid, std::multimap<std::size_t, Column>> by_table_;
};

struct Type {
  enum class Form { base, domain, enumeration, array, composite, range, multirange, pseudo };
  struct Label {
    Oid oid;  // what a tuple stores
    float order = 0;
    std::string text;
  };

  std::string name;
  Oid schema;
  Form form = Form::base;
  ColumnLayout layout;
  // A domain's base type, an array's element type, a range's subtype, or a multirange's range type.
  Oid inner;
  std::int32_t modifier = kNoModifier;  // what a domain gives its base type
  char delimiter = ',';                 // between values of this type in an array
  Oid relation;                         // which has a composite's columns
  Oid input_function;
  Oid collation;
  std::vector<Label> labels;  // an enum's, in their order

  // Only a TypeCatalog fills in the rest, and the `inner` of ranges and multiranges.

  // For a base type whose format we know: the name of the built-in or extension type with that
  // format. It is empty for a user's own type, whatever that is called.
  std::string_view format;
  // The catalogs do not have it, so its OID is made up, and arrays of it hold another.
  bool is_assumed = false;
  // It is built on itself, on a composite whose columns are lost, or on too many other types.
  bool is_broken = false;

  void add_label(Oid oid, float order, std::string text);
};

// Throws Damage, unless the source's on_damage handler takes it.
std::map<Oid, Type> read_types(const Source& source, const Database& database);

}  // namespace pgpvac::catalog
