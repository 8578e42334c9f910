// The names of a table's files.
#pragma once

#include <string>

#include "catalog/catalog.hpp"

namespace pgpvac::salvage {

// DB.SCHEMA.TABLE, safe to use in a shell, short enough for any suffix, and never the same for two
// tables.
std::string file_stem(const catalog::Database& database, const catalog::Relation& table);

}  // namespace pgpvac::salvage
