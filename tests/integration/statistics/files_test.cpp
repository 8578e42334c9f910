// The files in pg_stat: missing, not understood, not writable, and under an undo file.
#include <sys/stat.h>

#include "integration/statistics/support.hpp"

namespace pgpvac::test {
namespace {

Cluster counted_cluster() {
  return Cluster::from_template("counted rows", [] {
    Cluster cluster;
    run_and_count(cluster, half_deleted("t"));
    return cluster;
  });
}

void remove_statistics(const Cluster& cluster) {
  for (const std::string& name : list_directory(cluster.path("pg_stat")))
    remove_path(cluster.path("pg_stat/" + name));
}

TEST_CASE("missing statistics are made as the server would start them", "[short]") {
  Cluster cluster = counted_cluster();
  remove_statistics(cluster);
  cluster.tool();
  const Running running(cluster);
  CHECK(counters_of(cluster) == "2000|0|0|1|t");
  CHECK(counters_of(cluster, "pg_database") == "3|0|0|1|t");
  CHECK_FALSE(mentions(cluster.log(), "statistics file"));

  Words views{"archiver", "bgwriter"};
  if (server_major() >= 13) views.emplace_back("slru");
  if (server_major() >= 14) views.emplace_back("wal");
  if (server_major() >= 16) views.emplace_back("io");
  if (server_major() >= 17) views.emplace_back("checkpointer");
  for (const std::string& view : views) {
    INFO(view);
    CHECK(cluster.sql("select bool_and(coalesce(stats_reset between now() - interval '30 min' and "
                      "pg_postmaster_start_time(), false)) from pg_stat_" +
                      view) == "t");
  }
}

TEST_CASE("a run after --recover is counted, although the crash has lost the statistics") {
  Cluster cluster = counted_cluster();
  cluster.start();
  cluster.stop(Shutdown::immediate);
  cluster.tool(kTableT + Words{"--recover"});
  CHECK(counters_of(cluster) == "2000|0|0|1|t");
}

TEST_CASE("an undo gives the statistics back, and a dry run or track_counts = off leaves them") {
  const Cluster cluster = counted_cluster();
  const std::string undo_folder = cluster.folder("undo");
  Words flags = kTableT;
  SECTION("a vacuum, beside a leftover draft") {
    const std::string path = main_statistics_file(cluster);
    write_file(path.substr(0, path.rfind('.')) + ".tmp", std::string(300'000, 'x'));
  }
  SECTION("--full, where there were none") {
    flags.emplace_back("--full");
    remove_statistics(cluster);
  }
  const Fingerprint before = cluster.fingerprint();
  const Fingerprint statistics = fingerprint_of(cluster.path("pg_stat"));
  cluster.tool(flags + Words{"--dry-run"});
  CHECK(differences(before, cluster.fingerprint()).empty());

  cluster.tool(flags + Words{"--undo-file", undo_folder + "/file"});
  CHECK_FALSE(differences(statistics, fingerprint_of(cluster.path("pg_stat"))).empty());
  cluster.tool({"--undo", undo_folder + "/file"});
  CHECK(differences(before, cluster.fingerprint()).empty());

  cluster.configure({{"track_counts", "off"}});
  cluster.tool(flags);
  CHECK(differences(statistics, fingerprint_of(cluster.path("pg_stat"))).empty());
}

TEST_CASE("statistics that cannot be understood or replaced stay, with a note") {
  const Cluster cluster = counted_cluster();
  const std::string path = main_statistics_file(cluster);
  std::string reason;
  SECTION("another format") {
    overwrite(path, 0, "x");
    reason = "its format ID is";
  }
  SECTION("a byte too many") {
    append_to_file(path, "E");
    reason = "it goes on after its end";
  }
  SECTION("a folder that cannot be written") {
    REQUIRE(::chmod(cluster.path("pg_stat").c_str(), 0500) == 0);
    reason = "Permission denied";
  }
  const Fingerprint before = fingerprint_of(cluster.path("pg_stat"));
  const std::string undo_file = cluster.folder("undo") + "/file";
  const Json report = cluster.report(kTableT + Words{"--undo-file", undo_file});
  CHECK(differences(before, fingerprint_of(cluster.path("pg_stat"))).empty());
  cluster.tool({"--undo", undo_file});
  REQUIRE(::chmod(cluster.path("pg_stat").c_str(), 0700) == 0);
  CHECK(table_in(report)["tuples_removed"].number() == 2000);
  CHECK(mentions(report["notes"].dump(), "cumulative statistics"));
  CHECK(mentions(report["notes"].dump(), reason));
}

TEST_CASE("new statistics files have the owner and the mode of the server's") {
  const Cluster cluster = counted_cluster();
  const bool group_may_read = GENERATE(false, true);
  REQUIRE(::chmod(cluster.data().c_str(), group_may_read ? 0750 : 0700) == 0);
  remove_statistics(cluster);
  cluster.tool(kTableT);
  struct stat folder {};
  REQUIRE(::stat(cluster.data().c_str(), &folder) == 0);
  const Words names = list_directory(cluster.path("pg_stat"));
  REQUIRE_FALSE(names.empty());
  for (const std::string& name : names) {
    struct stat file {};
    REQUIRE(::stat(cluster.path("pg_stat/" + name).c_str(), &file) == 0);
    CHECK(name.ends_with(".stat"));
    CHECK(file.st_uid == folder.st_uid);
    CHECK((file.st_mode & 0777) == (group_may_read ? 0640U : 0600U));
  }
}

}  // namespace
}  // namespace pgpvac::test
