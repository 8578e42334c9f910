// What other files tell about a cluster whose PG_VERSION or pg_control is lost.
#pragma once

#include <optional>
#include <string>

#include "format/control_file.hpp"

namespace pgpvac::datadir {

// The first line of a PG_VERSION. Nothing unless that file exists and starts with a number.
std::optional<std::string> read_version_file(const std::string& path);
// The path of pg_wal, or of pg_xlog, for a caller that cannot rely on knowing the major.
std::string find_wal_folder(const std::string& root);
// From pg_control, the databases' own PG_VERSION, or the WAL. Null if none of them tells.
const Version* guess_version(const std::string& root);

// Why pg_control is of no use, as in "it is missing". Nothing if it is whole.
std::optional<std::string> control_file_damage(const std::string& root);
// See DataDirectory::control_is_guessed(). The same files give the same bytes.
ControlFile stand_in_control(const std::string& root, const Version& version);

}  // namespace pgpvac::datadir
