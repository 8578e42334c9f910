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

// pg_waldump's account, up to the shutdown checkpoint.
std::string wal_since(const Cluster& stopped, const std::string& start) {
  return output_of({server_program("pg_waldump"), "--bkp-details", "-p", stopped.path("pg_wal"),
                    "-s", start, "-e", stopped.control("Latest checkpoint location")});
}

// The same for a run on t.
std::string wal_of_a_run(Cluster& primary) {
  primary.stop();
  const std::string start = primary.control("Latest checkpoint location");
  primary.tool(kTableT + kThorough);
  std::string wal = wal_since(primary, start);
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

TEST_CASE("images are compressed as the setting or the flag says, and a standby replays them",
          "[short]") {
  std::int64_t uncompressed = 0;
  for (const std::string& method : Words{"off"} + wal_compressions(lean_cluster())) {
    CAPTURE(method);
    // The flag wins over the setting, and the setting counts without the flag.
    const bool by_flag = method == "off" || method == "lz4";
    Cluster primary = busy_primary(
        lean_cluster({{"wal_compression", by_flag || method == "pglz" ? "on" : method}}));
    Cluster standby = running_standby(primary);
    primary.stop();
    const std::string start = primary.control("Latest checkpoint location");
    const Json report = primary.report(kTableT + kThorough +
                                       (by_flag ? Words{"--wal-compression", method} : Words{}));
    const std::string wal = wal_since(primary, start);
    if (method == "off") uncompressed = report["wal_bytes"].number();
    CHECK((report["wal_bytes"].number() < uncompressed * 9 / 10) == (method != "off"));
    for (const char* other : {"lz4", "zstd"})
      CHECK(mentions(wal, std::string("method: ") + other) == (method == other));
    CHECK(mentions(report["notes"].dump(), "built with lz4") == (method == "lz4"));
    primary.start();
    follows(standby, primary);
  }
}

TEST_CASE("a standby replays the compressed images of --full") {
  for (const std::string& method : wal_compressions(lean_cluster())) {
    CAPTURE(method);
    Cluster primary = busy_primary();
    Cluster standby = running_standby(primary);
    const Words full = kTableT + Words{"--full", "--wal-compression", method};
    const Json report = vacuum_between_starts(primary, full);
    std::int64_t pages = table_in(report)["pages_written"].number();
    const Json indexes = table_in(report)["indexes"];
    for (std::size_t i = 0; i < indexes.size(); ++i) pages += indexes[i]["pages_written"].number();
    CHECK(report["wal_bytes"].number() < pages * 8192 * 3 / 4);
    follows(standby, primary);
  }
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
