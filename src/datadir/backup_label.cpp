#include "datadir/backup_label.hpp"

#include <cstdio>
#include <string>

namespace pgpvac::datadir {

std::optional<BackupStart> parse_backup_label(std::string_view text) {
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  std::uint32_t timeline = 0;
  // The first eight digits of a WAL segment's name are its timeline.
  if (std::sscanf(std::string(text).c_str(), "START WAL LOCATION: %8X/%8X (file %8X", &high, &low,
                  &timeline) != 3) {
    return std::nullopt;
  }
  return BackupStart{{std::uint64_t{high} << 32 | low}, timeline};
}

}  // namespace pgpvac::datadir
