// How much WAL a run keeps, and disks that really fill up. The crash simulator injects ENOSPC into
// every kind of operation, also where mounting is not allowed.
#include "commit/batcher.hpp"
#include "commit/local_disk.hpp"
#include "integration/faults/small_disk.hpp"
#include "integration/faults/victim.hpp"

namespace pgpvac::test {
namespace {

// A run removes no segment, so after it this is its peak.
std::int64_t wal_size(const Cluster& cluster) {
  std::int64_t bytes = 0;
  for (const std::string& name : list_directory(cluster.path("pg_wal"))) {
    if (name.size() == 24) bytes += kMegabyte;
  }
  return bytes;
}

Cluster victim_with_slot() {
  Cluster cluster = victim();
  cluster.sql("select pg_create_physical_replication_slot('s', true)");
  return cluster;
}

TEST_CASE("WAL stays near max_wal_size, plus wal_keep_size") {
  const std::int64_t keep = GENERATE(0, 3);
  Cluster cluster = victim();
  cluster.configure({{"max_wal_size", "3MB"}, {"wal_keep_size", std::to_string(keep)}});
  const Json report = cluster.report(kVictimTables + Words{"-j", "2"});
  CHECK(report["wal_bytes"].number() > 10 * kMegabyte);
  CHECK(wal_size(cluster) >= (3 + keep) * kMegabyte);
  CHECK(wal_size(cluster) <= (3 + keep + 2) * kMegabyte);
  intact(cluster, victim_rows());
}

TEST_CASE("WAL is recycled only past max_wal_size plus wal_keep_size, and a note says so") {
  const std::int64_t keep = GENERATE(1, 5);
  const Cluster cluster = victim();
  cluster.configure({{"max_wal_size", "7MB"}, {"wal_keep_size", std::to_string(keep)}});
  const std::string first =
      cluster.path("pg_wal/" + cluster.control("Latest checkpoint's REDO WAL file"));
  const Json plan = cluster.report(kVictimTables + Words{"--dry-run"});
  const Json done = cluster.report(kVictimTables);
  REQUIRE(done["wal_bytes"].number() > 9 * kMegabyte);
  REQUIRE(done["wal_bytes"].number() < 12 * kMegabyte);
  const bool goes = keep == 1;
  CHECK(path_exists(first) == !goes);
  CHECK(mentions(plan["notes"].dump(), "would be recycled") == goes);
  CHECK(mentions(done["notes"].dump(), "more than max_wal_size plus wal_keep_size") == goes);
}

TEST_CASE("checkpoints that come early, as for unlogged tables, do not let the WAL grow") {
  const Cluster cluster = victim();
  const datadir::DataDirectory directory(cluster.data());
  commit::LocalDisk disk(0600, false);
  commit::Session session(directory, {.checkpoint_bytes = 3 * kMegabyte}, disk, disk);
  session.begin();
  commit::Batcher writer(session, 0);
  while (session.wal_bytes() < 10 * kMegabyte) {
    for (int record = 0; record < 64; ++record) {
      writer.log(full_page_images_record());
      writer.flush();
    }
    session.checkpoint();
  }
  session.finish();
  CHECK(wal_size(cluster) <= 5 * kMegabyte);
}

TEST_CASE("WAL that others need is kept whole, and a dry run says how much that is") {
  const std::string keeper = GENERATE("slot", "archive_mode", "wal_keep_size");
  CAPTURE(keeper);
  const Cluster cluster = keeper == "slot" ? victim_with_slot() : victim();
  cluster.configure({{"max_wal_size", "2MB"}});
  if (keeper != "slot") cluster.configure({{keeper, keeper == "archive_mode" ? "on" : "1GB"}});
  const std::string start = cluster.control("Latest checkpoint location");
  const std::int64_t before = wal_size(cluster);

  const Words flags = kVictimTables + Words{"-j", "2"};
  const std::int64_t estimate =
      cluster.report(flags + Words{"--dry-run"})["space_needed_bytes"].number();
  cluster.tool(flags);
  const std::int64_t growth = wal_size(cluster) - before;
  CHECK(growth >= 10 * kMegabyte);
  CHECK(estimate >= growth);
  CHECK(estimate <= growth + 8 * kMegabyte);
  CHECK_NOTHROW(
      output_of({server_program("pg_waldump"), "--quiet", "--path", cluster.path("pg_wal"),
                 "--start", start, "--end", cluster.control("Latest checkpoint location")}));
}

TEST_CASE("on a small WAL disk, checkpoints come more often") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  Cluster cluster = victim();
  SmallDisk disk(cluster.path("pg_wal"));
  disk.leave_free(12 * kMegabyte);
  for (const Words& flags : {Words{"-j", "2", "--dry-run"}, Words{"-j", "2"}})
    CHECK(mentions(cluster.report(kVictimTables + flags)["notes"].dump(), "the disk is too small"));
  CHECK(wal_size(cluster) < 8 * kMegabyte);
  intact(cluster, victim_rows());
}

TEST_CASE("WAL that must be kept and does not fit is refused, or forced up to a clean stop") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  Cluster cluster = victim_with_slot();
  SmallDisk disk(cluster.path("pg_wal"));
  const Words forced = kVictimTables + Words{"-j", "2", "--force"};
  disk.leave_free(kMegabyte / 2);
  refused(cluster, "too little even for --force", forced);

  disk.leave_free(9 * kMegabyte);
  refused(cluster, "its WAL must be kept", kVictimTables);
  CHECK(mentions(cluster.tool(forced, 4).out, "nearly full"));
  stopped_cleanly(cluster);
  disk.leave_free(32 * kMegabyte);
  intact(cluster, victim_rows());
}

TEST_CASE("a disk that fills up during the run is named, and loses nothing") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const std::string folder = GENERATE("pg_wal", "base");
  CAPTURE(folder);
  Cluster cluster = victim();
  SmallDisk disk(cluster.path(folder));
  const auto run = run_midway(cluster);
  disk.leave_free(0);
  const Finished done = hurry(*run);
  CHECK(done.exit_code == 1);
  CHECK(mentions(done.err, "No space left on device"));
  CHECK(mentions(done.err, cluster.path(folder)));
  CHECK(mentions(done.err, "Nothing is lost"));

  CHECK(mentions(cluster.tool(kVictimTables, 1).err, "space"));
  disk.leave_free(32 * kMegabyte);
  goes_on_both_ways(cluster);
}

TEST_CASE("a full data disk is refused where new maps are needed") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  const Cluster cluster = victim();
  SmallDisk disk(cluster.path("base"));
  disk.leave_free(0);
  refused(cluster, "too little disk space", kVictimTables);
}

}  // namespace
}  // namespace pgpvac::test
