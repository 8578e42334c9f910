// Reading postmaster.pid, whoever wrote it and however far.
#include "datadir/lock_file.hpp"

#include "support/catch.hpp"

namespace pgpvac::datadir {
namespace {

TEST_CASE("a server's lock file yields its numbers") {
  const LockFile lock =
      LockFile::parse("17\n/pg/data\n1700000000\n5432\n/run\n*\n  5432001         0\nready   \n");
  CHECK(lock.pid == 17);
  CHECK(lock.directory == "/pg/data");
  CHECK(lock.start_time == 1700000000);
  CHECK(lock.segment == 0);
  CHECK(lock.is_from_server());
  CHECK_FALSE(lock.is_from_this_tool());
  CHECK_FALSE(LockFile::parse("17\n/pg/data\n1700000000\n1\n").is_from_this_tool());
  CHECK_FALSE(LockFile::parse("-17\n/pg/data\n1700000000\n5432\n").is_from_this_tool());
}

TEST_CASE("the lock files of this tool are known, as every release writes them") {
  CHECK(LockFile::parse("1\n/pg/data\n1700000000\n0\n\n\n     1975         0\nstopping\n")
            .is_from_this_tool());
  CHECK(LockFile::parse("-2\n/pg/data\n1700000000\n1\n\n").is_from_this_tool());
  CHECK_FALSE(LockFile::parse("-2\n/pg/data\n1700000000\n1\n\n").is_from_server());
}

TEST_CASE("a lock file that is cut short or garbled names nothing") {
  for (const char* text : {"", "\n\n\n0\n", "-", "--1", "x", "99999999999\n"}) {
    CAPTURE(text);
    const LockFile lock = LockFile::parse(text);
    CHECK(lock.pid == 0);
    CHECK_FALSE(lock.segment);
    CHECK_FALSE(lock.is_from_server());
    CHECK_FALSE(lock.is_from_this_tool());
  }
  CHECK_FALSE(LockFile::parse("17\n/pg/data\n").is_from_this_tool());
}

}  // namespace
}  // namespace pgpvac::datadir
