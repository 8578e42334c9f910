// Finding what the user named. Each function throws an Error that helps when nothing fits.
#pragma once

#include "catalog/selection.hpp"

namespace pgpvac::catalog {

// Both give a heap or a partitioned table: one, or with `in_each_database` one for each database
// that has it.
std::vector<TableRef> find_by_number(const std::vector<Database>& databases, Oid number,
                                     bool in_each_database);
std::vector<TableRef> find_by_name(const std::vector<Database>& databases, const std::string& typed,
                                   bool in_each_database);

// The names as the catalogs have them.
std::vector<std::string> find_schemas(const std::vector<Database>& databases,
                                      const std::vector<std::string>& typed);

}  // namespace pgpvac::catalog
