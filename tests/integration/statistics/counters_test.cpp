// What the server's monitoring views and autovacuum make of a run.
#include <cmath>
#include <csignal>

#include "integration/statistics/support.hpp"
#include "support/skip.hpp"
#include "support/unknown_method.hpp"

namespace pgpvac::test {
namespace {

// Something for every kind of entry, in two databases, and tables of every kind.
Cluster cluster_with_counters() {
  Cluster cluster({.settings = {{"track_functions", "all"}, {"wal_level", "logical"}}});
  const Running running(cluster);
  cluster.sql(R"(
      create database other;
      create function f() returns int language plpgsql as 'begin return 1; end'; select f(), f();
      create table untouched as select 1 a; delete from untouched;
      /*10+ select pg_create_logical_replication_slot('slot', 'pgoutput');
      create publication everything;
      create table decoded as select generate_series(1, 100) a;
      select count(*) from pg_logical_slot_get_binary_changes('slot', null, null,
          'proto_version', '1', 'publication_names', 'everything');
      create subscription idle connection '' publication p with (connect = false, slot_name = none);*/
      create table wide(a int, b text); alter table wide alter b set storage external;
      insert into wide select i, repeat('x', 5000) from generate_series(1, 100) i;
      delete from wide where a > 60;
      create unlogged table inserted as select generate_series(1, 3000) a;
      create table skipping as select generate_series(1, 30000) a; vacuum skipping;
      delete from skipping where a <= 3000;)" +
              half_deleted("t") + "update t set b = 0 where a < 100");
  cluster.sql(half_deleted("t", 1000), "other");
  wait_for(cluster, "pg_stat_get_tuples_updated('t'::regclass) > 0");
  wait_until(
      [&] {
        return cluster.number("select pg_stat_get_tuples_deleted('t'::regclass)", "other") > 0;
      },
      "the other database's counts arrive");
  return cluster;
}

// The counters that neither a start nor these queries change.
std::string other_entries(Cluster& cluster) {
  const Running running(cluster);
  Words queries{
      "select funcname, calls, total_time from pg_stat_user_functions",
      "select tup_inserted, tup_deleted, stats_reset from pg_stat_database where datname = 'other'",
      "select x from pg_stat_user_tables x where relname = 'untouched'",
      "select buffers_clean, stats_reset from pg_stat_bgwriter",
      "select x from pg_stat_archiver x"};
  if (server_major() >= 13) {
    queries.emplace_back(
        "select name, blks_zeroed, stats_reset from pg_stat_slru where name ~* "
        "'xact$|transaction'");
  }
  if (server_major() >= 14) {
    queries.emplace_back("select x from pg_stat_replication_slots x where total_txns > 0");
    queries.emplace_back("select stats_reset from pg_stat_wal");
  }
  if (server_major() >= 15) queries.emplace_back("select x from pg_stat_subscription_stats x");
  if (server_major() >= 16) {
    queries.emplace_back(
        "select sum(extends), max(stats_reset) from pg_stat_io where backend_type = 'client "
        "backend' having sum(extends) > 0");
  }
  std::string all;
  for (const std::string& query : queries) {
    const std::string rows = cluster.sql(query);
    INFO(query);
    REQUIRE_FALSE(rows.empty());
    all += rows + "\n";
  }
  return all;
}

TEST_CASE("the counters are those of the server's VACUUM, and other entries stay", "[short]") {
  Cluster cluster = cluster_with_counters();
  Cluster untreated = cluster.clone();
  Cluster twin = cluster.clone();
  cluster.tool({"-d", "postgres", "-t", "t", "-t", "wide", "-t", "inserted", "-t", "skipping", "-t",
                "pg_catalog.pg_authid"});
  cluster.tool({"-d", "other", "-t", "t"});
  const Running running(cluster);
  CHECK(other_entries(cluster) == other_entries(untreated));

  const Running twin_running(twin);
  twin.sql("vacuum t; vacuum wide; vacuum inserted; vacuum skipping; vacuum pg_authid");
  twin.sql("vacuum t", "other");
  // Where pages are skipped, the count is an estimate, and the two need not read the same pages.
  const std::string rows = R"(
      select relname, round(n_live_tup, case relname when 'skipping' then -3 else 0 end),
             n_dead_tup, /*13+ n_ins_since_vacuum,*/ n_mod_since_analyze, n_tup_ins,
             n_tup_upd, n_tup_del, vacuum_count, autovacuum_count, analyze_count, last_autovacuum,
             last_vacuum between now() - interval '30 min' and now()
      from pg_stat_all_tables where relid >= 16384 or relname = 'pg_authid' order by 1)";
  wait_until(
      [&] { return twin.number("select pg_stat_get_vacuum_count('t'::regclass)", "other") > 0; },
      "the twin's counts arrive");
  CHECK(cluster.sql(rows) == twin.sql(rows));
  CHECK(cluster.sql(rows, "other") == twin.sql(rows, "other"));
  CHECK(counters_of(cluster) == "2000|0|0|1|t");
  CHECK_FALSE(mentions(cluster.log(), "statistics file"));
}

TEST_CASE("autovacuum finds nothing to vacuum after a run, and all of it without one") {
  Cluster cluster;
  run_and_count(cluster, half_deleted("packed") + half_deleted("t") +
                             "create table appended as select generate_series(1, 5000) a");
  {
    const Running running(cluster);
    wait_for(cluster, "pg_stat_get_ins_since_vacuum('appended'::regclass) > 0");
  }
  cluster.configure({{"autovacuum", "on"}, {"autovacuum_naptime", "1"}});
  Cluster untreated = cluster.clone();
  cluster.tool({"-d", "postgres", "-t", "t", "-t", "appended"});
  cluster.tool({"-d", "postgres", "-t", "packed", "--full"});

  // A worker decides both for a table at once, and vacuums it before it analyzes it.
  const Running running(cluster);
  const Running untreated_running(untreated);
  const auto vacuumed = [](Cluster& side) {
    wait_for(side, "(select count(last_autoanalyze) = 3 from pg_stat_user_tables)");
    return side.number("select count(last_autovacuum) from pg_stat_user_tables");
  };
  CHECK(vacuumed(untreated) == 3);
  CHECK(vacuumed(cluster) == 0);
}

TEST_CASE(
    "--full counts as a vacuum, --only-indexes as none, and both leave dead rows in pg_class") {
  Cluster cluster;
  run_and_count(cluster, "vacuum pg_class;" + half_deleted("t"));
  const auto dead_class_rows = [&] {
    return cluster.number("select pg_stat_get_dead_tuples('pg_class'::regclass)");
  };
  const Words full = kTableT + Words{"--full"};
  const std::int64_t before = dead_class_rows();
  cluster.tool(full + Words{"--only-indexes"});
  {
    const Running running(cluster);
    CHECK(dead_class_rows() == before + 1);
    CHECK(counters_of(cluster) == "2000|2000|4000|0|f");
  }
  cluster.tool(full);
  {
    const Running running(cluster);
    CHECK(dead_class_rows() == before + 3);
    CHECK(counters_of(cluster) == "2000|0|0|1|t");
  }
  cluster.tool({"-d", "postgres", "--full"});
  CHECK(dead_class_rows() == 0);
  // pg_class is rewritten last, but its greater age puts it first in the report.
  cluster.sql("create table young as select 1 a");
  cluster.tool({"-d", "postgres", "--full", "-t", "pg_class", "-t", "young"});
  const Running running(cluster);
  CHECK(dead_class_rows() == 0);
  CHECK(counters_of(cluster) == "2000|0|0|2|t");
}

TEST_CASE("rows that stay dead are counted where the server can do more about them") {
  Cluster cluster;
  run_and_count(cluster,
                half_deleted("uncleaned") + half_deleted("flowery") + unknown_method() + R"(
      create index on flowery using stranger(b);
      create table t as select generate_series(1, 1000) a;
      begin; select txid_current(); prepare transaction 'old';
      delete from t where a <= 300)");
  cluster.tool({"-d", "postgres", "-t", "uncleaned", "--index-cleanup", "off"});
  cluster.tool({"-d", "postgres", "-t", "t", "-t", "flowery"}, 3);
  const Running running(cluster);
  CHECK(counters_of(cluster, "uncleaned") == "2000|0|0|1|t");
  CHECK(counters_of(cluster, "flowery") == "2000|2000|0|1|t");
  CHECK(counters_of(cluster, "t") == "700|300|0|1|t");
}

TEST_CASE("total_vacuum_time grows by the time that the report gives for the table") {
  if (server_major() < 18) SKIP("the column came with 18");
  Cluster cluster = cluster_with(half_deleted("t"));
  const Json seconds = table_in(
      cluster.report(kTableT + Words{"--cost-delay", "5", "--cost-limit", "100"}))["seconds"];
  double reported = 0;
  for (const char* phase : {"scan", "indexes", "heap", "maps"}) reported += seconds[phase].real();
  const std::int64_t milliseconds =
      cluster.number("select total_vacuum_time from pg_stat_user_tables");
  CHECK(milliseconds > 0);
  CHECK(std::abs(1000 * reported - static_cast<double>(milliseconds)) <= 3);
}

TEST_CASE("a run that stops claims only the tables that it has finished") {
  Cluster cluster;
  run_and_count(cluster,
                "create table first as select 1 a; delete from first;"
                "create table t as select generate_series(1, 200000) a;"
                "delete from t where a % 2 = 0");
  const std::string file = cluster.clone().sql("select pg_relation_filepath('t')");
  const std::string page = page_of(cluster.path(file), 0);
  Process run = cluster.spawn({"-d", "postgres", "-t", "first", "-t", "t", "-j", "1", "--json",
                               "--cost-delay", "20", "--cost-limit", "20"});
  wait_until([&] { return page_of(cluster.path(file), 0) != page; }, "the run has begun on t");
  run.signal(SIGINT);
  const Finished done = run.wait();
  REQUIRE(done.exit_code == 4);
  const std::int64_t removed = table_in(Json::parse(done.out))["tuples_removed"].number();
  REQUIRE(removed > 0);

  const Running running(cluster);
  CHECK(counters_of(cluster, "first") == "0|0|0|1|t");
  CHECK(counters_of(cluster) == fmt::format("100000|{}|200000|0|f", 100000 - removed));
}

}  // namespace
}  // namespace pgpvac::test
