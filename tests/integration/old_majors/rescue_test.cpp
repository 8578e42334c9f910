// Recovery, check and repair, where an older server behaves in its own way.
#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {

TEST_CASE("--recover does not fall back to the checkpoint before the last", "[short]") {
  if (server_major() >= 11) SKIP("the server keeps only one checkpoint from 11 on");
  Cluster cluster;
  cluster.start();
  cluster.sql(bloated(100) + "checkpoint; delete from t where a = 1; checkpoint; delete from t");
  cluster.stop(Shutdown::immediate);
  const std::string lsn = cluster.control("Latest checkpoint location");
  overwrite(cluster.path("pg_wal/" + cluster.control("Latest checkpoint's REDO WAL file")),
            std::stoul(lsn.substr(lsn.find('/') + 1), nullptr, 16) % (16 << 20) + 4, "xx");
  refused(cluster, "a recovery would drop all that came after it", {"--recover"});
  CHECK(mentions(cluster.report({"--check"}, 3)["problems"].dump(), "Do not start the server"));
}

TEST_CASE("a repair takes the next OID from the rows' OIDs", "[short]") {
  Cluster cluster = cluster_with("create table t(a int check (a > 0))");
  const std::int64_t highest = cluster.number("select max(oid) from pg_constraint");
  remove_path(cluster.path("pg_wal"));
  remove_path(cluster.path("global/pg_control"));
  const Folder folder;
  cluster.tool({"--repair", "--discard-damaged", "--undo-file", folder / "undo"});
  CHECK(std::stoll(cluster.control("Latest checkpoint's NextOID")) == highest + 1);
}

TEST_CASE("a check finds where a standby gets its WAL", "[short]") {
  Cluster primary;
  primary.start();
  const Cluster standby = Cluster::blank();
  primary.back_up_into(standby, {"--wal-method=none", "--write-recovery-conf"});
  CHECK(mentions(standby.report({"--check"})["notes"].dump(), "only if it can fetch WAL"));
  standby.configure({{"primary_conninfo", ""}});
  write_file(standby.path("postgresql.auto.conf"), "");
  CHECK(mentions(standby.report({"--check"}, 3)["problems"].dump(), "nowhere to fetch WAL from"));
}

TEST_CASE("a standby's settings outlast a kill at the end of its promotion", "[short]") {
  if (server_major() >= 12) SKIP("recovery.conf went with 12");
  Cluster primary;
  primary.start();
  const Cluster standby = primary.standby();
  const std::string settings = content_of(standby.standby_file());
  const Words promote{"--promote", "--recover-only", "--pg-bindir", server_bindir()};
  // The server renames recovery.conf some time before it has finished, and the tool tidies up
  // after.
  const bool has_server_finished = GENERATE(false, true);
  if (has_server_finished) {
    standby.tool(promote);
  } else {
    Cluster running = standby.clone();
    running.start();
    running.stop();
    remove_path(standby.data());
    copy_folder(running.data(), standby.data());
    remove_path(standby.standby_file());
  }
  write_file(standby.path("recovery.conf.pgpvac-offline"), settings);
  write_file(standby.path("recovery.done"), "restore_command = 'false'\n");

  standby.tool(promote);
  CHECK(standby.control("Latest checkpoint's TimeLineID") == "2");
  CHECK(content_of(standby.path("recovery.done")) == settings);
  CHECK_FALSE(path_exists(standby.path("recovery.conf.pgpvac-offline")));
}

TEST_CASE("an open session on a standby plans with a run's figures", "[short]") {
  Cluster primary(
      {.settings = {{"wal_keep_size", "1GB"}, {"wal_retrieve_retry_interval", "10ms"}}});
  primary.start();
  primary.sql(
      "create table t as select generate_series(1, 1000) a; analyze; delete from t where a % 10 > "
      "0");
  Cluster standby = primary.standby();
  standby.start();
  catch_up(standby, primary);
  const Session session = standby.connect();
  CHECK(mentions(session.sql("explain table t"), "rows=1000 "));
  primary.stop();
  primary.tool(kTableT);
  primary.start();
  catch_up(standby, primary);
  CHECK(mentions(session.sql("explain table t"), "rows=100 "));
}

}  // namespace pgpvac::test
