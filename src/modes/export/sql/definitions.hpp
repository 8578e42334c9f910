// The CREATE statements of a script's types and tables. Each is added when it is first needed,
// after those that it is built on.
#pragma once

#include "catalog/object_names.hpp"
#include "modes/export/sql/draft.hpp"

namespace pgpvac::row_export {

class Definitions {
 public:
  // A table that the script makes.
  struct Table {
    std::string name;                      // quoted, with its schema
    std::vector<catalog::Column> columns;  // those that have values
    bool is_made = false;
  };

  Definitions(const catalog::TypeCatalog& types, Draft& draft) : types_(types), draft_(draft) {}

  // Says that the script will make the table, so that it can be the type of a column. All tables
  // are declared before the first is made. `oid` is zero for one that stands for no relation.
  Table& declare_table(Oid oid, std::string name, std::vector<catalog::Column> columns);
  // Null if it is not declared.
  Table* find_table(Oid oid);
  // Does nothing if it is made already.
  void make_table(Table& table);

 private:
  struct SqlType {
    std::string name;         // without a modifier or brackets
    std::string_view format;  // which decides the syntax of a modifier
    bool is_array = false;
    // The new database may refuse a sound value of it, or a damaged one that its decoder cannot
    // tell from a sound one. A column of it is loaded as text, and converted afterwards.
    bool is_risky = false;
    bool is_stand_in = false;  // for a type that cannot be made

    std::string spelled(std::int32_t modifier) const;
  };

  const SqlType& sql_type(Oid oid);
  SqlType define(Oid oid, const catalog::Type& type);
  SqlType define_base(Oid oid, const catalog::Type& type);
  SqlType define_array(const catalog::Type& type);
  SqlType define_domain(Oid oid, const catalog::Type& type);
  SqlType define_enum(Oid oid, const catalog::Type& type);
  SqlType define_composite(Oid oid, const catalog::Type& type);
  SqlType define_range(Oid oid, const catalog::Type& type);
  std::optional<SqlType> made_by_others(Oid oid, const catalog::Type& type);
  SqlType stand_in(Oid oid, std::string_view why, std::string_view name = "text");

  std::string claim_name(Oid oid, const catalog::Type& type);
  void create(const SqlType& type, const std::string& statement);
  std::optional<std::string> collation_name(Oid collation);

  const catalog::TypeCatalog& types_;
  Draft& draft_;
  std::multimap<Oid, Table> tables_;
  std::map<Oid, SqlType> sql_types_;
  std::optional<catalog::ObjectNames> collations_;  // read when the first is needed
};

}  // namespace pgpvac::row_export
