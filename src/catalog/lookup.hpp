// Finding the tables and schemas that the user means. A text with a wildcard is a pattern, unless
// something has exactly that name. If nothing matches, each find_ function throws an Error with
// advice.
#pragma once

#include <set>

#include "catalog/selection.hpp"

namespace pgpvac::catalog {

// A number or a name gives one heap table or partitioned table. With `in_each_database`, it gives
// one for each database that has a match. A pattern gives all that it matches.
std::vector<TableRef> find_by_number(const std::vector<Database>& databases, Oid number,
                                     bool in_each_database);
std::vector<TableRef> find_by_name(const std::vector<Database>& databases, const std::string& typed,
                                   bool in_each_database);

// All relations that have this number or this very name, of whatever kind. There may be none.
std::vector<TableRef> relations_numbered(const std::vector<Database>& databases, Oid number);
std::vector<TableRef> relations_named(const std::vector<Database>& databases,
                                      const std::string& typed);

// For an exclusion: all tables that the name or the pattern fits, in any schema and database.
std::vector<TableRef> tables_matching(const std::vector<Database>& databases,
                                      const std::string& typed);
// "Did you mean ...?", or other advice, for a text that fits none.
std::string suggest_table(const std::vector<Database>& databases, const std::string& typed);

// Each is a database and the name of a schema in it.
using Schemas = std::set<std::pair<const Database*, std::string>>;
// The schemas that these names or patterns fit, in all databases that were read. One may fit none.
Schemas schemas_matching(const std::vector<Database>& databases,
                         const std::vector<std::string>& typed);
std::string suggest_schema(const std::vector<Database>& databases, const std::string& typed);

}  // namespace pgpvac::catalog
