// GiST, SP-GiST, hash and BRIN after --full. amcheck cannot judge them, so their answers are
// compared with those of sequential scans.
#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

std::string rows_for_other_indexes(int first, int last) {
  return fmt::format(R"(
      insert into t
      select i, case when i % 50 > 0 then point(i, i % 100) end,
             case when i % 5 > 0 then left(md5(i::text), i % 9) end,
             case when i % 2 = 0 then i % 3 when i % 7 > 0 then i end, i, repeat('x', 150)
      from generate_series({}, {}) i;)",
                     first, last);
}

// Insertions grow the indexes, which leaves NSNs, redirects and room for future buckets. The vacuum
// leaves deleted pages. The wide column gives the GiST index three levels.
std::string table_with_other_indexes(const std::string& kind) {
  return "create " + kind + R"( table t(id int, p point, s text, h int, b int, wide text);
      create index by_gist on t using gist(p) include (wide);
      create index by_spgist on t using spgist(s);
      create index by_hash on t using hash(h);
      create index by_brin on t using brin(b) with (pages_per_range = 2, autosummarize = on);)" +
         rows_for_other_indexes(1, 9000) + R"(
      delete from t where id between 1000 and 3000; vacuum t;
      update t set id = -id where id % 11 = 0;
      delete from t where id % 3 = 0 or id between 5000 and 7000)";
}

void other_indexes_agree(Cluster& cluster) {
  std::string keys = "0";
  for (int key = 1; key < 9000; key += 50) keys += fmt::format(",{}", key);
  const Session by_index = cluster.connect();
  const Session by_table = cluster.connect();
  by_index.sql("set enable_seqscan = off; set jit = off");
  by_table.sql("set enable_bitmapscan = off; set enable_indexscan = off");
  for (const std::string& condition :
       Words{"p <@ box '(0,0),(1e6,50)'", "p is null", "s >= ''", "s ^@ 'a'", "s is null",
             "h = any('{" + keys + "}')", "b between 4000 and 8000"}) {
    CAPTURE(condition.substr(0, 30));
    const std::string query = "select count(*), sum(id) from t where " + condition;
    // A bitmap would hide an entry that a scan finds twice, so the plain scan is tried too.
    for (const std::string bitmaps : {"on", "off"}) {
      if (bitmaps == "off" && condition.starts_with("b ")) continue;  // BRIN has only bitmaps
      by_index.sql("set enable_bitmapscan = " + bitmaps);
      CHECK(by_index.sql(query) == by_table.sql(query));
    }
    by_index.sql("reset enable_bitmapscan");
    REQUIRE(mentions(by_index.sql("explain " + query), "Index"));
  }
}

void other_indexes_survive(const std::string& kind, const Words& flags) {
  Cluster cluster = cluster_with(table_with_other_indexes(kind));
  cluster.tool(kTableT + Words{"--full"} + flags);
  stopped_cleanly(cluster);

  const Running server(cluster);
  install_inspectors(cluster.connect());
  other_indexes_agree(cluster);
  CHECK(cluster.number("select ntuples from hash_metapage_info(get_raw_page('by_hash', 0))") ==
        cluster.number("select count(h) from t"));
  CHECK(cluster.number("select brin_summarize_new_values('by_brin')") ==
        cluster.number("select (pg_relation_size('t') / 8192 + 1) / 2"));

  cluster.sql(rows_for_other_indexes(1, 6000));
  other_indexes_agree(cluster);
  cluster.sql("delete from t where id % 5 = 0; vacuum t");
  other_indexes_agree(cluster);
}

}  // namespace

TEST_CASE("GiST, SP-GiST, hash and BRIN find the moved rows, and grow again", "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  other_indexes_survive("", {"-j", "2"});
}

TEST_CASE("GiST, SP-GiST, hash and BRIN work with the LSNs that they get without WAL") {
  SECTION("--no-wal") {
    other_indexes_survive("", {"--no-wal"});
  }
  SECTION("an unlogged table") {
    other_indexes_survive("unlogged", {});
  }
}

}  // namespace pgpvac::test
