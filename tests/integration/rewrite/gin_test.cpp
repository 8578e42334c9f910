// GIN after --full. Its answers are compared with those of sequential scans, and its size with that
// of the server's own rebuild.
#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// The key -1 gets a posting tree of several leaves, and the keys -2 to -4 get small ones.
std::string rows_for_gin(int first, int last) {
  return fmt::format(R"(
      insert into t
      select i, case when i % 97 = 0 then null when i % 89 = 0 then array[]::int[]
                     else array[-1, -2 - i % 3, i % 300, i] end,
             array[(i % 7)::text, case when i % 11 > 0 then 'x' end]
      from generate_series({}, {}) i;)",
                     first, last);
}

// The rows past 20000 are pending in the second index, and some of them span pages.
std::string table_with_gin(const std::string& dead) {
  return "create table t(id int, a int[], b text[]);" + rows_for_gin(1, 20000) + R"(
      create index trees on t using gin(a) with (fastupdate = off);
      create index pending on t using gin(b, (a[1:]));
      insert into t select i, array(select generate_series(i, i + case when i % 50 < 2 then 900
                                                                  else 2 end)), array['x']
      from generate_series(20001, 20300) i;
      delete from t where )" +
         dead;
}

void gin_agrees(Cluster& cluster) {
  const Session by_index = cluster.connect();
  const Session by_table = cluster.connect();
  by_index.sql("set enable_seqscan = off; set jit = off");
  by_table.sql("set enable_bitmapscan = off");
  for (const std::string& condition :
       Words{"a @> '{-1}'", "a @> '{-3, 40}'", "a && '{20, 299, 3000, 19001}'", "a @> '{}'",
             "a = '{}'", "b @> '{x}' and a[1:] @> '{-2}'", "b @> '{3}'", "b @> '{}'",
             "a[1:] @> '{20101, 20900}'"}) {
    CAPTURE(condition);
    const std::string query = "select count(*), sum(id) from t where " + condition;
    REQUIRE(mentions(by_index.sql("explain " + query), "Index"));
    CHECK(by_index.sql(query) == by_table.sql(query));
  }
  if (server_major() >= 18)
    cluster.sql("select gin_index_check('trees'), gin_index_check('pending')");
}

void gin_survives(const std::string& dead, const Words& flags) {
  Cluster cluster = cluster_with(table_with_gin(dead));
  cluster.tool(kTableT + Words{"--full"} + flags);
  stopped_cleanly(cluster);

  const Running server(cluster);
  install_inspectors(cluster.connect());
  gin_agrees(cluster);
  CHECK(cluster.number(
            "select n_pending_tuples from gin_metapage_info(get_raw_page('pending', 0))") ==
        cluster.number("select count(*) from t where id > 20000"));

  const std::string statistics = R"(select n_total_pages, n_entry_pages, n_data_pages, n_entries
                                    from gin_metapage_info(get_raw_page('trees', 0)))";
  const std::string ours = cluster.sql(statistics);
  CHECK(cluster.sql("vacuum t;" + statistics) == ours);

  cluster.sql("create index rebuilt on t using gin(a)");
  CHECK(cluster.number("select pg_relation_size('trees')") <=
        cluster.number("select pg_relation_size('rebuilt')"));
  cluster.sql("drop index rebuilt");

  // The vacuum above has merged the pending rows. The new rows split the packed pages.
  cluster.sql("delete from t where id % 7 = 0; vacuum t;" + rows_for_gin(1, 5000));
  gin_agrees(cluster);
}

}  // namespace

TEST_CASE("GIN finds the moved rows, is no larger than the server's, and grows again", "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  gin_survives("id % 3 = 0 or id between 4000 and 6000", {"-j", "2"});
}

TEST_CASE("GIN is packed when nearly all rows are dead") {
  gin_survives("id % 20 > 0", {});
}

TEST_CASE("GIN: the server adds to a rewritten pending list, and merges it") {
  Cluster cluster = cluster_with(table_with_gin("id <= 20000 or id % 4 = 0"));
  cluster.tool(kTableT + Words{"--full"});

  const Running server(cluster);
  install_inspectors(cluster.connect());
  cluster.sql(rows_for_gin(1, 500));
  gin_agrees(cluster);
  CHECK(cluster.number("select gin_clean_pending_list('pending')") > 0);
  gin_agrees(cluster);
}

}  // namespace pgpvac::test
