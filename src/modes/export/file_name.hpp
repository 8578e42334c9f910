// The names of a table's files.
#pragma once

#include <string>

#include "catalog/selection.hpp"

namespace pgpvac::row_export {

// DB.SCHEMA.TABLE, safe to use in a shell, short enough for any suffix, and never the same for two
// tables.
std::string file_stem(catalog::TableRef ref);

}  // namespace pgpvac::row_export
