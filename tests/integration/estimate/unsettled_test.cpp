// Estimates of clusters that are not shut down cleanly: running ones, standbys and crashed copies.
#include <fcntl.h>
#include <sys/file.h>

#include "integration/estimate/comparing.hpp"
#include "integration/faults/mounts.hpp"

namespace pgpvac::test {
namespace {

// Changes of the catalogs, and files that shrink, vanish and appear.
constexpr const char* kChurn = R"(
    create table scratch as select i a, md5(i::text) b from generate_series(1, 3000) i;
    create index on scratch(a);
    alter table scratch add column c int;
    delete from scratch where a > 500;
    vacuum scratch;
    vacuum full pgbench_tellers;
    vacuum full pg_class;
    truncate pgbench_history;
    create temporary table mine as select 1 a;
    checkpoint;
    reindex table pgbench_branches;
    drop table scratch, mine;
)";

}  // namespace

TEST_CASE("an estimate under pgbench's load reports no damage") {
  Cluster cluster({.settings = {{"shared_buffers", "1MB"}, {"bgwriter_delay", "10ms"}}});
  const Running running(cluster);
  const Words pgbench = Words{server_program("pgbench")} + cluster.address();
  output_of(pgbench + Words{"-i", "-q", "postgres"});
  cluster.sql("checkpoint");
  const std::string script = cluster.folder("scripts") + "/churn.sql";
  write_file(script, kChurn);
  Process load({pgbench + Words{"-n", "-c", "2", "-T", "600", "postgres"}});
  Process churn({pgbench + Words{"-n", "-f", script, "-T", "600", "postgres"}});
  wait_for(cluster, "exists (select from pgbench_accounts where abalance <> 0)");

  const std::uint32_t rounds = number_from_environment("PGPVAC_TEST_ESTIMATES", 16);
  for (std::uint32_t round = 0; round < rounds; ++round) {
    const Words mode =
        round % 2 == 0 ? Words{"--disable-page-skipping"} : Words{"--full", "--min-bloat", "0"};
    const Json report = cluster.report(Words{"--estimate", "-d", "postgres"} + mode);
    CAPTURE(round, report["notes"].dump());
    CHECK(report["problems"].dump() == "[]");
    CHECK(report["blockers"].dump() == "[]");
    CHECK(report["ages"]["xid_before"].number() < 1'000'000);
    for (const Json& table : report["tables"].items()) {
      CHECK(table["xid_age_before"].number() < 1'000'000);
      if (table["name"].text() == "pgbench_accounts")
        CHECK(table["tuples_live"].real() == Approx(100'000).epsilon(0.05));
    }
  }
  CHECK(load.running());
  CHECK(churn.running());
}

TEST_CASE("an estimate changes no byte of a standby or a crashed copy", "[short]") {
  Cluster primary = cluster_with(bloated(4000) + "create unlogged table u as select 1 a");
  primary.start();
  Cluster standby = primary.standby();
  const auto check_unchanged = [](const Cluster& cluster, const char* needed_flag) {
    const Fingerprint before = cluster.fingerprint();
    CHECK(estimated_dead_rows(cluster) == 2000);
    const bool has_full = server_major() >= 12;
    const Json report = cluster.report({"--estimate", has_full ? "--full" : "--freeze"});
    CHECK(mentions(report["notes"].dump(), needed_flag));
    CHECK(mentions(report["notes"].dump(), "Unlogged"));
    CHECK((table_in(report)["bytes_reclaimable"].number() > 0) == has_full);
    CHECK(differences(before, cluster.fingerprint()).empty());
  };
  check_unchanged(standby, "--promote");  // still a base backup
  standby.start();
  CHECK(estimated_dead_rows(standby) == 2000);
  standby.stop();
  check_unchanged(standby, "--promote");
  primary.stop(Shutdown::immediate);
  check_unchanged(primary, "--recover");
}

TEST_CASE("an estimate takes the ends of transactions from the WAL", "[short]") {
  Cluster cluster = cluster_with("create table t as select generate_series(1, 1000) a");
  cluster.start();
  {
    const Session committing = cluster.connect();
    const Session aborting = cluster.connect();
    const Session staying = cluster.connect();
    committing.sql("begin; savepoint s; delete from t where a <= 100");
    aborting.sql("begin; delete from t where a between 101 and 120");
    staying.sql("begin; delete from t where a between 121 and 123");
    cluster.sql("checkpoint");
    CHECK(estimated_dead_rows(cluster) == 0);
    aborting.sql("rollback");
    committing.sql("commit");
    CHECK(estimated_dead_rows(cluster) == 100);
    cluster.stop(Shutdown::immediate);
  }
  CHECK(estimated_dead_rows(cluster) == 100);
  // Without the WAL, all three are taken for committed.
  remove_path(cluster.path("pg_wal/" + cluster.control("Latest checkpoint's REDO WAL file")));
  CHECK(estimated_dead_rows(cluster) == 123);
}

TEST_CASE("an estimate passes over a torn page, which is damage only after a clean stop") {
  Cluster cluster = cluster_with(
      "create table t(a int); insert into t select generate_series(1, 22600);"
      "delete from t where a % 2 = 0");
  const std::string file = cluster.file_of("t");
  overwrite(file, 5 * 8192 + 4096, std::string(4096, 'x'));
  CHECK(cluster.report(kTableT + kEstimate, 3)["problems"].texts("code") == Words{"page_checksum"});
  const Running running(cluster);
  CHECK(estimated_dead_rows(cluster) == 11300);
  CHECK(table_in(cluster.report(kTableT + kEstimate))["pages_sampled"].number() == 99);
}

// The files are put together from two checkpoints, as a server's writes between them could leave
// them.
TEST_CASE("an estimate reads catalogs whose pages are from different moments") {
  Cluster cluster = cluster_with(bloated(1000));
  cluster.start();
  // The row's next version must go to another page.
  const auto block_of_row = [&] {
    return cluster.number("select (ctid::text::point)[0] from pg_class where relname = 't'");
  };
  const auto old_block = static_cast<std::uint32_t>(block_of_row());
  cluster.sql(R"(vacuum pg_class; do $$ begin for i in 1..400 loop
                   execute format('create type v%s as ()', i); end loop; end $$; checkpoint)");
  const std::string classes = cluster.file_of("pg_class");
  std::map<std::string, std::string> before;
  for (const std::string& path :
       {classes, cluster.file_of("pg_index"), cluster.file_of("pg_attribute"),
        cluster.path("global/pg_control")})
    before[path] = content_of(path);
  cluster.sql(R"(alter table t set (autovacuum_enabled = off, autovacuum_vacuum_threshold = 12345,
                                    autovacuum_analyze_threshold = 12345);
                 create table later(a int primary key); checkpoint)");
  const auto new_block = static_cast<std::uint32_t>(block_of_row());
  REQUIRE(new_block != old_block);
  cluster.stop(Shutdown::immediate);

  const std::string after = content_of(classes);
  for (const auto& [path, content] : before) write_file(path, content);
  // Either two versions of the row seem live, or none does.
  for (const std::uint32_t stale_block : {old_block, new_block}) {
    CAPTURE(stale_block);
    write_file(classes, after);
    std::string stale = before[classes];
    stale.resize(after.size());
    overwrite(classes, stale_block * 8192UL, stale.substr(stale_block * 8192UL, 8192));
    CHECK(estimated_dead_rows(cluster) == 500);
    CHECK(cluster.report({"--estimate", "--full", "-d", "postgres"})["problems"].dump() == "[]");
  }
}

TEST_CASE("a live session's temporary table is no blocker, and an orphan is") {
  Cluster cluster;
  cluster.start();
  const auto blockers = [&] { return cluster.report(kEstimate)["blockers"].texts("name"); };
  {
    const Session first = cluster.connect();  // so that later sessions get another schema
    const Session second = cluster.connect();
    const Session third = cluster.connect();
    const Session owner = cluster.connect();
    owner.sql("create temporary table left_behind as select 1 a; checkpoint");
    CHECK(blockers().empty());
    cluster.stop(Shutdown::immediate);
  }
  REQUIRE(blockers().size() == 1);
  cluster.tool({"--recover-only"});
  jump_to_xid(cluster, 200'000);
  const Running running(cluster);
  cluster.sql("checkpoint");
  const Words names = blockers();
  REQUIRE(names.size() == 1);
  CHECK(names.front().ends_with(".left_behind"));
}

TEST_CASE("an estimate needs neither the tool's lock nor the right to write") {
  const Cluster cluster = cluster_with(bloated(1000));
  const File directory = File::open(cluster.data(), O_RDONLY | O_DIRECTORY);
  REQUIRE(::flock(directory.descriptor(), LOCK_EX) == 0);
  CHECK(mentions(cluster.tool({"--dry-run"}, 1).err, "another pgpvac-offline"));
  CHECK(estimated_dead_rows(cluster) == 500);

  if (!may_mount()) SKIP("mounting needs root");
  const std::string data = cluster.data();
  REQUIRE(::mount(data.c_str(), data.c_str(), nullptr, MS_BIND, nullptr) == 0);
  CHECK(::mount(nullptr, data.c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr) == 0);
  const Finished finished = attempt({{tool_path(), data, "--estimate", "--full"}});
  ::umount(data.c_str());
  CHECK(finished.exit_code == 0);
  CHECK(mentions(finished.out, "mounted read-only"));
}

}  // namespace pgpvac::test
