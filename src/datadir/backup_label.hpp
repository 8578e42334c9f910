// backup_label, the file in a base backup that tells recovery where to start. The server reads it
// in read_backup_label(), xlogrecovery.c.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/types.hpp"

namespace pgpvac::datadir {

// The redo point of the checkpoint at which the backup began.
struct BackupStart {
  Lsn lsn;
  std::uint32_t timeline = 0;
};

// Takes the file's text, whose first line looks like this:
//   START WAL LOCATION: 0/2000028 (file 000000010000000000000002)
// Gives nothing if it does not.
std::optional<BackupStart> parse_backup_label(std::string_view text);

}  // namespace pgpvac::datadir
