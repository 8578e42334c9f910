#include "trial.hpp"

namespace pgpvac::test {
namespace {

const std::string kSevens = "select * from t where b = 7";

void finds_what_the_table_has(Cluster& cluster) {
  const Running server(cluster);
  const std::string query = "select count(*), sum(a) from t where b = 7";
  const std::string by_index = "set enable_seqscan = off;";
  REQUIRE(mentions(cluster.sql(by_index + "explain " + query), "Bitmap Index Scan on i"));
  CHECK(cluster.sql(by_index + query) == cluster.sql("set enable_bitmapscan = off;" + query));
}

TEST_CASE("bloom: a vacuum and a rewrite are as good as the server's, on a standby too",
          "[short]") {
  std::optional<Cluster> cluster = cluster_with_extension("bloom", R"(
      create table t as select a, nullif(a % 50, 0) b, a % 7 c from generate_series(1, 12000) a;
      create index i on t using bloom(b, c) with (length = 144);
      delete from t where a % 3 = 0 or a between 2000 and 5000)");
  if (!cluster) SKIP("this server has no bloom");
  Cluster standby = standby_of(*cluster);

  const Json report = same_as_server(*cluster, kTableT + kThorough, {.probes = {kSevens}});
  CHECK(index_in(report)["entries_removed"].number() == 6001);
  CHECK(index_in(report)["pages_deleted"].number() == 8);
  {
    const Running server(*cluster);
    answers_alike(*cluster, standby, kSevens);
    CHECK(cluster->number("select reltuples from pg_class where relname = 'i'") == 5999);
    // Only the half-empty pages and the deleted ones together have room for these.
    const std::int64_t pages = index_pages(*cluster);
    cluster->sql("insert into t select -a, a % 50, 0 from generate_series(1, 6000) a");
    CHECK(index_pages(*cluster) == pages);
    finds_what_the_table_has(*cluster);
    cluster->sql("delete from t where a % 2 = 0 or a > 9000");
  }

  if (server_major() >= kFirstMajorWithFull)
    CHECK(index_in(cluster->report(kTableT + Words{"--full"}))["rewritten"].flag());
  cluster->tool(kTableT + Words{"--check"});
  const Running server(*cluster);
  answers_alike(*cluster, standby, kSevens);
  const std::int64_t pages = index_pages(*cluster);
  cluster->sql("insert into t select a, 7, 0 from generate_series(1, 3000) a; vacuum t");
  if (server_major() >= kFirstMajorWithFull) CHECK(index_pages(*cluster) == pages);
  finds_what_the_table_has(*cluster);
}

}  // namespace
}  // namespace pgpvac::test
