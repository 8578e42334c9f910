// One table: the result is the server's, and the catalogs say so.
#include <fcntl.h>

#include "support/integration.hpp"
#include "support/unknown_method.hpp"

namespace pgpvac::test {

TEST_CASE("a table chosen by OID ends up as after the server's VACUUM", "[short]") {
  Cluster cluster = cluster_with(bloated(60'000));  // large enough for workers to share
  const Json report = same_as_server(cluster, {"--rel", "16384", "-j", "8"}, {"vacuum t"});
  CHECK(report["outcome"].text() == "done");
  CHECK(report["major"].number() == server_major());
  CHECK(report["wal_bytes"].number() > 0);
  CHECK(report["problems"].size() + report["blockers"].size() == 0);

  const Json table = table_in(report);
  CHECK(table["tuples_removed"].number() == 30'000);
  CHECK(table["tuples_live"].number() == 30'000);
  CHECK(table["pages_scanned"].number() == table["pages"].number());
  CHECK(table["pages_written"].number() == table["pages"].number());
  CHECK(table["index_passes"].number() == 1);
  REQUIRE(table["indexes"].size() == 4);
  for (const Json& index : table["indexes"].items()) {
    CHECK(index["entries_removed"].number() == 30'000);
    CHECK(index["entries_remaining"].number() == 30'000);
  }
  keeps_working(cluster, kRefill);
}

TEST_CASE("HOT chains, aborts, savepoints and multixacts are judged as the server does",
          "[short]") {
  const bool freeze = GENERATE(false, true);
  CAPTURE(freeze);
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b int, c int) with (fillfactor = 40);
      insert into t select i, i, 0 from generate_series(1, 6000) i;
      create index on t(b);
      update t set c = 1 where a % 2 = 0;
      update t set c = 2 where a % 4 = 0;
      update t set b = -b where a % 7 = 0;
      begin; update t set c = 9 where a % 3 = 0; insert into t values (0, 0, 0); rollback;
      begin; savepoint s; delete from t where a % 5 = 0; rollback to s;
             delete from t where a % 11 = 0; commit;
      begin; select from t where a % 13 = 0 for key share;
             savepoint s; update t set c = 3 where a % 26 = 0; commit;
      begin; select from t where a % 17 = 0 for share;
             savepoint s; update t set c = 4 where a % 34 = 0; rollback to s; commit;
      begin; select from t where a % 19 = 0 for update; commit;
      begin; insert into t values (-1, 0, 0); update t set c = 5 where a = -1;
             update t set c = 6 where a = -1; delete from t where a = -1; commit)",
                                 {.checksums = freeze});
  const Words flags = kTableT + Words{"-j", "3", "--chunk-blocks", "4"};
  if (freeze) {
    const Json table = table_in(same_as_server(cluster, flags + kThorough));
    CHECK(table["pages_all_frozen"].number() == table["pages"].number());
  } else {
    same_as_server(cluster, flags, {"vacuum t"});
  }
  keeps_working(cluster, "update t set c = c + 1");
}

TEST_CASE("a transaction that a crash cut off counts as aborted") {
  Cluster cluster = cluster_with(bloated(2000));
  cluster.start();
  const Session open = cluster.connect();
  open.sql("begin; delete from t; savepoint s;" + kRefill + "; release s");
  cluster.sql("checkpoint");
  cluster.stop(Shutdown::immediate);
  cluster.sql("select 'recovered'");
  CHECK(table_in(same_as_server(cluster, kTableT + kThorough))["tuples_live"].number() == 1000);
}

TEST_CASE("every way of writing gives the server's result") {
  const Words flags = GENERATE(Words{"--no-wal"}, Words{"--no-sync"});
  CAPTURE(flags);
  Cluster cluster =
      cluster_with(bloated(20'000) + "delete from t where a > 15000",
                   {.initdb_flags = {"--wal-segsize=1"},
                    .settings = {{"wal_level", "minimal"}, {"max_wal_senders", "0"}}});
  const Json report = same_as_server(cluster, kTableT + kThorough + flags);
  CHECK((report["wal_bytes"].number() > 1 << 20) == (flags[0] != "--no-wal"));
}

TEST_CASE("the bytes do not depend on the number of workers") {
  Cluster one = cluster_with(bloated(30'000), {.checksums = false});
  const Cluster many = one.clone();
  one.tool(kTableT + Words{"--no-wal", "-j", "1"});
  many.tool(kTableT + Words{"--no-wal", "-j", "5", "--chunk-blocks", "7"});
  CHECK(differences(fingerprint_of(one.path("base")), fingerprint_of(many.path("base"))).empty());
}

TEST_CASE("a dry run predicts the run and changes no byte") {
  const Cluster cluster = cluster_with(bloated(10'000) + "delete from t where a > 8000");
  const Fingerprint before = cluster.fingerprint();
  const Json plan = cluster.report(kThorough + Words{"--dry-run"});
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(plan["dry_run"].flag());
  CHECK(plan["space_needed_bytes"].number() > 0);

  const Json done = cluster.report(kThorough);
  CHECK(table_in(done)["tuples_live"].number() == 4000);
  CHECK(plan["tables"].size() == done["tables"].size());
  CHECK(plan["ages"].dump() == done["ages"].dump());
  for (const char* figure : {"tuples_removed", "tuples_frozen", "pages_scanned", "pages_truncated",
                             "pages_all_frozen", "bytes_freed"}) {
    CAPTURE(figure);
    CHECK(table_in(plan)[figure].number() == table_in(done)[figure].number());
  }
}

TEST_CASE("pg_class gets the server's figures, also when pages are skipped", "[short]") {
  Cluster cluster = cluster_with(bloated(20'000) + R"(
      create index partial on t(c) where b < 50;
      create table empty(a int primary key);
      begin; select from t for key share; savepoint s; select from t for share; commit)",
                                 without_truncation());
  const std::string figures = std::string("select relname, relpages, reltuples, relallvisible") +
                              (server_major() >= 18 ? ", relallfrozen" : "") +
                              " from pg_class where oid >= 16384 order by oid";
  Cluster twin = cluster.clone();
  const std::uint32_t horizon = next_xid(cluster);
  cluster.tool(kThorough + Words{"--no-truncate"});
  const std::string wanted = twin.sql("vacuum (freeze /*12+ , truncate off*/);" + figures);
  CHECK(cluster.sql(figures) == wanted);
  CHECK(
      cluster.sql("select relfrozenxid, mxid_age(relminmxid) from pg_class where relname = 't'") ==
      std::to_string(horizon) + "|0");

  const Json idle = table_in(cluster.report(kTableT));
  CHECK(idle["pages_scanned"].number() <= 1);
  CHECK(idle["pages_written"].number() == 0);
  CHECK(cluster.sql(figures) == wanted);

  cluster.sql("delete from t where a < 100");
  const Json few = table_in(cluster.report(kTableT));
  CHECK(few["pages_scanned"].number() <= 2);
  CHECK(few["tuples_removed"].number() == 50);
  const std::int64_t estimate =
      cluster.number("select reltuples from pg_class where relname = 't'");
  CHECK((estimate >= 9900 && estimate <= 10'000));

  const Json all = table_in(cluster.report(kTableT + Words{"--disable-page-skipping"}));
  CHECK(all["pages_scanned"].number() == all["pages"].number());
  CHECK(cluster.number("select reltuples from pg_class where relname = 't'") == 9950);
}

TEST_CASE("the empty tail is given back, unless that is turned off") {
  Cluster cluster = cluster_with(bloated(20'000) + R"(
      delete from t where a > 2000;
      create table emptied as select generate_series(1, 5000) a; create index on emptied(a);
      create table kept with (vacuum_truncate = off) as select generate_series(1, 5000) a;
      delete from emptied; delete from kept)");
  const std::string sizes = R"(select pg_relation_size('t'), pg_relation_size('emptied'),
                                      pg_relation_size('kept'))";
  Cluster untruncated = cluster.clone();
  const std::string before = untruncated.sql(sizes);
  CHECK(table_in(untruncated.report({"--no-truncate"}))["pages_truncated"].number() == 0);
  CHECK(untruncated.sql(sizes) == before);

  const std::string wanted = cluster.clone().sql("vacuum;" + sizes);
  REQUIRE(wanted != before);
  const Json report = same_as_server(cluster, kThorough + Words{"-j", "2"});
  CHECK(cluster.sql(sizes) == wanted);
  const Json emptied = table_in(report, "emptied");
  CHECK(emptied["pages_truncated"].number() == emptied["pages"].number());
  CHECK(table_in(report)["indexes"].find("name", "t_a_idx")["pages_deleted"].number() > 40);
  keeps_working(cluster, kRefill + "; insert into emptied select generate_series(1, 5000)");

  // The tail is all-visible by now, and so the map would skip it.
  untruncated.tool();
  CHECK(untruncated.sql(sizes) == wanted);
}

TEST_CASE("rows on both sides of a segment's end, behind pages that were never used") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, pad char(500));
      insert into t select i, '' from generate_series(1, 150) i)");
  const std::string heap = cluster.file_of("t");
  File::open(heap, O_WRONLY).resize((std::uint64_t{1} << 30) - 5 * 8192);
  cluster.sql(R"(insert into t select i, '' from generate_series(151, 600) i;
                 set enable_seqscan = off; delete from t where a > 0 and a % 3 = 0)");
  REQUIRE(file_size(heap + ".1").value_or(0) > 0);

  const Json table = table_in(cluster.report(kTableT + kThorough + Words{"-j", "3"}));
  CHECK(table["tuples_removed"].number() == 200);
  stopped_cleanly(cluster);
  CHECK(cluster.sql(R"(create extension amcheck; select bt_index_check('t_pkey', true);
                       set enable_seqscan = off; select count(*), sum(a) from t)") == "400|120000");

  cluster.sql("set enable_seqscan = off; delete from t where a > 150");
  cluster.tool(kTableT + kThorough);
  CHECK(file_size(heap) == 10 * 8192);
  CHECK(file_size(heap + ".1").value_or(0) == 0);
  keeps_working(cluster, "insert into t select i, '' from generate_series(151, 600) i");
}

TEST_CASE("partial, expression, covering and invalid indexes are cleaned") {
  Cluster cluster = cluster_with(R"(
      create table t(a int, b int, d text);
      insert into t select i, i % 10, md5(i::text) from generate_series(1, 5000) i;
      create index on t(a) where b < 3; create index on t(upper(d)); create index on t(b) include (d);
      create index invalid on t(a);
      update pg_index set indisvalid = false where indexrelid = 'invalid'::regclass;
      delete from t where a % 4 = 0)");
  const Json table = table_in(same_as_server(cluster, kTableT + kThorough));
  CHECK(table["indexes"].find("name", "invalid")["entries_removed"].number() == 1250);
}

TEST_CASE("with an index of an unknown method, the table is frozen and keeps its dead pointers") {
  Cluster cluster = cluster_with(bloated(4000) + unknown_method() + R"(
      create index flower on t using stranger(b); delete from t where a < 1000)");
  const Json report = same_as_server(
      cluster, kTableT + Words{"--freeze"},
      {.vacuum = "vacuum (freeze, index_cleanup off, truncate off)", .expected_exit = 3});
  CHECK(report["outcome"].text() == "partial");
  CHECK(mentions(report["problems"].find("code", "index_method_unsupported").dump(), "flower"));
  CHECK(table_in(report)["dead_pointers_kept"].number() == 2500);
  CHECK(table_in(report)["xid_age_after"].number() == 0);
  keeps_working(cluster, kRefill);

  // Once the server has freed them, the index is nothing to complain of.
  cluster.sql("vacuum (index_cleanup on) t");
  CHECK(cluster.report(kTableT + Words{"--freeze"})["problems"].size() == 0);
}

TEST_CASE("a table whose pages are all skipped is not recorded as empty") {
  // pg_upgrade keeps the visibility map and no statistics. An index may also have been built, and
  // so the table measured, while that was empty.
  Cluster cluster = cluster_with(R"(
      create table upgraded as select a, array[a] tags from generate_series(1, 10000) a;
      create index on upgraded using gin(tags) where a > 0;
      create table filled as table upgraded; create table grown as table upgraded;
      vacuum freeze upgraded, filled, grown;
      update pg_class set relpages = 0, relallvisible = 0,
          reltuples = case when current_setting('server_version_num')::int < 140000 then 0 else -1 end
      where relname like 'upgraded%';
      update pg_class set relpages = 0, reltuples = 0 where relname = 'filled';
      update pg_class set relpages = relpages / 2, reltuples = reltuples / 2 where relname = 'grown')");
  const Json report = cluster.report({"-d", "postgres", "--schema", "public"});

  const Running server(cluster);
  for (const std::string& table : Words{"upgraded", "filled", "grown"}) {
    CAPTURE(table);
    CHECK(table_in(report, table)["pages_scanned"].number() == 0);
    const Json plan = Json::parse(cluster.sql("explain (format json) table " + table));
    CHECK(plan[0]["Plan"]["Plan Rows"].number() > 9000);
  }
  CHECK(cluster
            .sql(R"(select relname from pg_class
                       where relname like 'upgraded%' and relpages > 0 and reltuples = 0)")
            .empty());
}

}  // namespace pgpvac::test
