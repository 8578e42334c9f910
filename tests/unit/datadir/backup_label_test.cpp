#include "datadir/backup_label.hpp"

#include "support/catch.hpp"

namespace pgpvac::datadir {
namespace {

TEST_CASE("a backup label gives the place and the timeline at which its WAL starts") {
  const BackupStart start = parse_backup_label(
                                "START WAL LOCATION: 1A/F2000028 (file 0000000B0000001A000000F2)\n"
                                "CHECKPOINT LOCATION: 1A/F2000060\n")
                                .value_or(BackupStart{});
  CHECK(start.lsn.value == 0x1A'F200'0028);
  CHECK(start.timeline == 11);
}

TEST_CASE("a backup label that does not begin with its start gives nothing") {
  for (const char* text : {"", "START WAL LOCATION: 0", "START WAL LOCATION: 0/2000028\n",
                           "START WAL LOCATION: x/28 (file 00000001)\n",
                           "LABEL: a\nSTART WAL LOCATION: 0/28 (file 00000001)\n"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_backup_label(text).has_value());
  }
}

}  // namespace
}  // namespace pgpvac::datadir
