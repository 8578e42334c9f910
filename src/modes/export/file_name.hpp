// The names of a table's files.
#pragma once

#include <string>

#include "catalog/selection.hpp"

namespace pgpvac::row_export {

inline constexpr const char* kRowsSuffix = ".copy";
inline constexpr const char* kSideSuffix = ".meta";

// DB.SCHEMA.TABLE, safe to use in a shell, short enough for any suffix, and never the same for two
// tables.
std::string file_stem(catalog::TableRef ref);
// DB.sql, likewise.
std::string script_name(const catalog::Database& database);
// For --file: the last part of its path.
std::string lone_file_stem(const std::string& path);

}  // namespace pgpvac::row_export
