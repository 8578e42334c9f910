// DB.sql: the psql script that makes an export's schemas, types and tables, and loads its files.
#pragma once

#include <span>

#include "modes/export/types.hpp"

namespace pgpvac::row_export {

struct ScriptTable {
  Oid oid;  // zero for a table that pg_class does not describe
  // In UTF-8, as catalog::Relation has them.
  std::string schema;
  std::string name;
  // The file holds those for which has_values() is true.
  std::span<const Field> fields;
  // In the export's folder. It is empty for a table that has no file, which is only created.
  std::string file;
};

struct Script {
  std::string text;
  // For the report: where the loaded database will differ from the original, as whole sentences.
  std::vector<std::string> notes;
};

// `tables` are those with rows of their own. Their partitioned and inheritance parents are added.
Script make_script(const Types& types, std::span<const ScriptTable> tables);

}  // namespace pgpvac::row_export
