// A script while it is put together: its sections, and the names that it has used.
//
// The script is in the database's encoding, as the exported files are, so every name and label
// reaches the server as the bytes that were stored.
#pragma once

#include <set>

#include "catalog/type_catalog.hpp"
#include "modes/export/sql/script.hpp"

namespace pgpvac::row_export {

// Gives out the names of one scope. A damaged catalog may have a name twice, or one that the server
// refuses, and then `number` goes into the name.
class UniqueNames {
 public:
  explicit UniqueNames(catalog::Encoding encoding) : encoding_(encoding) {}

  // The result is not quoted.
  std::string claim(std::string name, std::size_t number);

 private:
  catalog::Encoding encoding_;
  std::set<std::string> used_;
};

class Draft {
 public:
  // In the order in which they run.
  enum class Section { objects, conversions, inheritance };

  explicit Draft(const catalog::TypeCatalog& types) : types_(types) {}

  // These return the quoted name, and see to it that the script makes the schema.
  std::string schema(std::string name);
  std::string claim_name(const std::string& schema_name, const std::string& name, Oid oid);

  void need_extension(const catalog::Extension& extension);

  void add(std::string_view lines, Section section = Section::objects);
  // A statement that may fail without harm to the rows. The script then prints `otherwise` as a
  // warning, and goes on.
  void attempt(const std::string& statement, const std::string& otherwise,
               Section section = Section::objects);
  // A sentence for the report and the script's header.
  void note(const std::string& sentence);

  Script finish() &&;

 private:
  std::string header() const;

  const catalog::TypeCatalog& types_;
  std::set<std::string> schemas_;
  std::map<std::string, UniqueNames> names_;  // of each schema's types and relations
  std::map<std::string, catalog::Extension> extensions_;
  std::map<Section, std::string> sections_;
  std::vector<std::string> notes_;
  bool has_attempts_ = false;
};

}  // namespace pgpvac::row_export
