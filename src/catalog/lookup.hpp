// Finding what the user named. If nothing matches, each find_ function throws an Error with advice.
#pragma once

#include <set>

#include "catalog/selection.hpp"

namespace pgpvac::catalog {

// Both return one heap table or partitioned table. With `in_each_database`, they return one for
// each database that has a match.
std::vector<TableRef> find_by_number(const std::vector<Database>& databases, Oid number,
                                     bool in_each_database);
std::vector<TableRef> find_by_name(const std::vector<Database>& databases, const std::string& typed,
                                   bool in_each_database);

// The name is taken literally, with no quotes or case folding, as PostgreSQL's programs take -d.
const Database& find_database(const std::vector<Database>& databases, const std::string& typed);

// Each is a database and the name of a schema in it.
using Schemas = std::set<std::pair<const Database*, std::string>>;
// The schemas of these names in all databases that were read. A name may select none.
Schemas schemas_named(const std::vector<Database>& databases,
                      const std::vector<std::string>& typed);
// "Did you mean ...?", or other advice, for a name that selects none.
std::string suggest_schema(const std::vector<Database>& databases, const std::string& typed);

}  // namespace pgpvac::catalog
