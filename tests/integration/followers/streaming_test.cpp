// Standbys replay a run, however the cluster writes its WAL.
#include "followers.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

void standby_follows_a_run(Cluster& primary) {
  Cluster standby = running_standby(primary);
  const Json table = table_in(vacuum_between_starts(primary));
  CHECK(table["tuples_removed"].number() > kRowsRemoved / 2);
  CHECK(table["pages_truncated"].number() > 0);
  follows(standby, primary);
}

// pg_waldump's account of a run on t.
std::string wal_of_a_run(Cluster& primary) {
  primary.stop();
  const std::string start = primary.control("Latest checkpoint location");
  primary.tool(kTableT + kThorough);
  std::string wal =
      output_of({server_program("pg_waldump"), "--bkp-details", "-p", primary.path("pg_wal"), "-s",
                 start, "-e", primary.control("Latest checkpoint location")});
  primary.start();
  return wal;
}

}  // namespace

TEST_CASE("a streaming standby follows a run on the whole cluster", "[short]") {
  Cluster primary = busy_primary(Cluster({.settings = kFollowed}));
  install_inspectors(primary.connect());
  standby_follows_a_run(primary);
}

TEST_CASE("a standby follows with logical WAL and no checksums") {
  Cluster primary = busy_primary(lean_cluster({{"wal_level", "logical"}}, false));
  standby_follows_a_run(primary);
}

TEST_CASE("a repair clears a standby's visibility map, also where the primary has lost its own") {
  Cluster primary = busy_primary();
  primary.sql("vacuum freeze t");
  Cluster standby = running_standby(primary);
  const std::string marked = "select all_visible from pg_visibility_map('t', 1)";
  REQUIRE(standby.sql(marked) == "t");
  const std::string file = primary.file_of("t");
  primary.stop();
  remove_path(file + "_vm");
  overwrite(file, 8192, std::string(100, 'x'));
  const Folder folder;
  primary.tool({"--repair", "--discard-damaged", "--undo-file", folder / "undo"});
  primary.start();
  catch_up(standby, primary);
  CHECK(standby.sql(marked) == "f");
}

TEST_CASE("a standby follows a run on a later timeline") {
  Cluster first = busy_primary();
  Cluster second = running_standby(first);
  first.stop();
  promote(second);
  standby_follows_a_run(second);
  second.stop();
  CHECK(second.control("Latest checkpoint's TimeLineID") == "2");
}

TEST_CASE("a slot keeps the WAL of a run that outgrows max_wal_size") {
  Cluster primary = busy_primary();
  primary.sql(kBulk + "select pg_create_physical_replication_slot('standby', true)");
  Cluster standby = primary.standby();
  standby.configure({{"primary_slot_name", "standby"}});
  primary.configure(kLittleWal);
  CHECK(vacuum_between_starts(primary)["wal_bytes"].number() > 5 << 20);
  standby.start();
  follows(standby, primary);
}

TEST_CASE("the maps of small tables take little WAL, and reach a standby whole") {
  Cluster primary = busy_primary();
  primary.sql(R"(create schema small;
      create table small.one as select generate_series(1, 100) a;
      create table small.some as select generate_series(1, 9000) a;
      delete from small.some where a % 7 = 0 and a / 500 % 2 = 0)");
  Cluster standby = running_standby(primary);
  const Json report = vacuum_between_starts(primary, {"--table", "small.one"});
  CHECK(report["tables"][0]["map_pages_written"].number() == 4);
  CHECK(report["wal_bytes"].number() < 28'000);
  vacuum_between_starts(primary, {"--table", "small.some"});
  catch_up(standby, primary);
  const std::string maps = R"(
      select md5(substr(get_raw_page(name, 'fsm', block), 29))
      from unnest('{small.one, small.some}'::text[]) name, generate_series(0, 2) block)";
  CHECK(standby.sql(maps) == primary.sql(maps));
}

TEST_CASE("images get no lz4 where wal_compression is merely on") {
  Cluster primary = busy_primary(lean_cluster({{"wal_compression", "on"}}));
  CHECK_FALSE(mentions(wal_of_a_run(primary), "lz4"));
}

TEST_CASE("images get lz4 where wal_compression says so, and a standby replays them", "[short]") {
  if (lean_cluster().number(R"(select count(*) from pg_settings
                               where name = 'wal_compression' and 'lz4' = any(enumvals))") == 0)
    SKIP("this server cannot compress WAL with lz4");
  Cluster primary = busy_primary(lean_cluster({{"wal_compression", "lz4"}}));
  Cluster standby = running_standby(primary);
  CHECK(mentions(wal_of_a_run(primary), "method: lz4"));
  follows(standby, primary);
}

TEST_CASE("with minimal WAL, crash recovery replays a run that has nothing for standbys") {
  Cluster cluster =
      busy_primary(lean_cluster({{"wal_level", "minimal"}, {"max_wal_senders", "0"}}));
  cluster.stop();
  Cluster replayer = cluster.clone();
  cluster.start();
  const std::string wal = wal_of_a_run(cluster);
  CHECK(mentions(wal, "TRUNCATE"));
  CHECK_FALSE(mentions(wal, "LOCK xid"));
  const std::string wanted = state_of(cluster);
  cluster.stop();

  // The files of before the run, as after a crash, with all WAL since.
  replayer.start();
  replayer.stop(Shutdown::immediate);
  remove_path(replayer.path("pg_wal"));
  copy_folder(cluster.path("pg_wal"), replayer.path("pg_wal"));
  replayer.start();
  CHECK(state_of(replayer) == wanted);
  sound(replayer);
}

TEST_CASE("a standby stops loudly at a run with --no-wal, and a new one follows") {
  const bool has_slot = GENERATE(false, true);
  CAPTURE(has_slot);
  Cluster primary = busy_primary();
  if (has_slot) primary.sql("select pg_create_physical_replication_slot('standby', true)");
  Cluster standby = primary.standby();
  vacuum_between_starts(primary, kTableT + kThorough + Words{"--no-wal", "--force"});
  const std::string end = primary.sql("select pg_current_wal_flush_lsn()");

  Process server({{server_program("postgres"), "-D", standby.data(), "-p", standby.address()[3]}});
  const Session watcher = primary.connect();
  const auto has_passed = [&] {
    return watcher.sql("select replay_lsn >= '" + end + "' from pg_stat_replication") == "t";
  };
  wait_until([&] { return !server.running() || has_passed(); }, "the standby stops");
  REQUIRE_FALSE(server.running());
  CHECK(mentions(server.err(), "WAL was generated with"));
  CHECK_THROWS(standby.start());
  CHECK(mentions(standby.log(), "wal_level"));

  Cluster fresh = running_standby(primary);
  follows(fresh, primary);
}

}  // namespace pgpvac::test
