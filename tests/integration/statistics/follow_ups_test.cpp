// The statements that a report leaves to the server.
#include "integration/statistics/support.hpp"
#include "support/unknown_method.hpp"

namespace pgpvac::test {
namespace {

// A line for each, with its kind and its statement.
std::string follow_ups_in(const Json& report) {
  std::string lines;
  for (const Json& each : report["follow_ups"].items())
    lines += each["kind"].text() + ": " + each["sql"].text() + "\n";
  return lines;
}

// Each function among them returns how much it has done, and that must be something.
void run_follow_ups(Cluster& cluster, const Json& report) {
  const Running running(cluster);
  for (const Json& each : report["follow_ups"].items()) {
    INFO(each.dump());
    const Session session = cluster.connect(each["database"].text());
    session.sql("set client_encoding = 'UTF8'");
    CHECK(session.sql(each["sql"].text()) != "0");
  }
}

TEST_CASE("a table with a damaged page is not recorded as vacuumed, and gets no follow-up") {
  Cluster cluster;
  run_and_count(cluster, half_deleted("t"));
  overwrite(cluster.file_of("t"), 3 * 8192 + 4000, "damage");
  const Json report = cluster.report(kTableT, 3);
  CHECK(follow_ups_in(report).empty());
  CHECK(counters_of(cluster) == "2000|113|4000|0|f");
  // The other pages have 1887 rows, and the damaged one is not taken for empty.
  CHECK(cluster.number("select reltuples from pg_class where relname = 't'") > 1887);
}

TEST_CASE("a table that a prepared transaction has locked gets no follow-up") {
  Cluster cluster;
  run_and_count(cluster, half_deleted("t"));
  cluster.sql("begin; lock t in share mode; prepare transaction 'p'");
  CHECK(follow_ups_in(cluster.report(kTableT + Words{"--full", "--only-indexes"}, 3)).empty());
}

TEST_CASE("the follow-ups are what a run has left, and the server can do them") {
  Cluster cluster;
  run_and_count(cluster, unknown_method() + R"(
      create table settled as select i a, array[i] b from generate_series(1, 5000) i;
      create index on settled using brin(a) with (pages_per_range = 2);
      create index on settled using gin(b);
      create table grown(a int, b int[]);
      create index on grown using brin(a) with (pages_per_range = 2);
      create index on grown using gin(b);
      insert into grown select i, array[i] from generate_series(1, 2000) i;
      create table empty(a text);
      create table flowery as select generate_series(1, 1000) a;
      create index on flowery using stranger(a); delete from flowery where a < 20;
      create table t as select i a, point(i, i) p from generate_series(1, 30000) i;
      create index on t using gist(p); create index on t using brin(a); create index on t(a);
      create table changed as select generate_series(1, 1000) a;
      create table patient with (autovacuum_analyze_threshold = 900) as table changed;
      create table manual with (autovacuum_enabled = off) as table changed;
      delete from t where a % 4 > 0)");
  run_and_count(cluster, R"(
      analyze settled, flowery, t, changed, patient, manual;
      delete from settled where a < 10;
      delete from changed where a < 500; delete from patient where a < 500;
      delete from manual where a < 500)",
                "manual");

  const Words user_tables{"-d", "postgres", "--schema", "public"};
  const std::string planned = follow_ups_in(cluster.report(user_tables + Words{"--dry-run"}, 3));
  const Json report = cluster.report(user_tables, 3);
  CHECK(follow_ups_in(report) == planned);
  CHECK(follow_ups_in(report) == R"(analyze: ANALYZE "public"."grown";
analyze: ANALYZE "public"."changed";
summarize_brin: SELECT pg_catalog.brin_summarize_new_values('"public"."grown_a_idx"');
clean_gin_pending_list: SELECT pg_catalog.gin_clean_pending_list('"public"."grown_b_idx"');
vacuum: VACUUM (INDEX_CLEANUP ON) "public"."flowery";
)");
  {
    const Running running(cluster);
    run_follow_ups(cluster, report);
    wait_for(cluster, "pg_stat_get_vacuum_count('flowery'::regclass) = 2");
  }
  CHECK(follow_ups_in(cluster.report(user_tables)).empty());

  const Json full = cluster.report(kTableT + Words{"--full"});
  CHECK(follow_ups_in(full) ==
        R"(summarize_brin: SELECT pg_catalog.brin_summarize_new_values('"public"."t_a_idx"');
reindex: REINDEX INDEX "public"."t_p_idx";
)");
  const Running running(cluster);
  const std::string size = "select pg_relation_size('t_p_idx')";
  const std::int64_t before = cluster.number(size);
  run_follow_ups(cluster, full);
  CHECK(cluster.number(size) < before / 2);
}

TEST_CASE("follow-ups take any name in any encoding, and no database that is closed") {
  Cluster cluster;
  {
    const Running running(cluster);
    const Settings databases{{"UTF8", "caf\xC3\xA9"},
                             {"LATIN1", "caf\xE9"},
                             {"SQL_ASCII", "caf\xE9"},
                             {"LATIN2", "closed"}};
    for (const auto& [encoding, word] : databases) {
      cluster.sql(fmt::format(
          R"(create database "{0}" encoding '{0}' locale 'C' template template0)", encoding));
      cluster.sql(fmt::format(R"(
          set client_encoding = '{0}';
          create schema "a.'b"; create table "a.'b"."{1} ""x"" \"(a int[]);
          create index "{1}'
          ""\" on "a.'b"."{1} ""x"" \" using gin(a);
          insert into "a.'b"."{1} ""x"" \" values ('{{1}}'))",
                              encoding, word),
                  encoding);
    }
    cluster.sql(R"(alter database "LATIN2" allow_connections false)");
  }
  const Json report = cluster.report({"--schema", "\"a.'b\""});
  CHECK(report["follow_ups"].size() == 6);
  CHECK_FALSE(mentions(report["follow_ups"].dump(), "LATIN2"));
  const Running running(cluster);
  run_follow_ups(cluster, report);
  for (const char* database : {"UTF8", "LATIN1", "SQL_ASCII"})
    CHECK(cluster.number("select count(*) from pg_statistic where starelid >= 16384", database) ==
          1);
}

}  // namespace
}  // namespace pgpvac::test
