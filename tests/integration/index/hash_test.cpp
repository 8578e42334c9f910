#include "index/hash/hash.hpp"
#include "index_file.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// Grown by splits. Three keys have long chains, of which the deletions below empty different parts.
const std::string kRows = R"(
    insert into t select i, case when i % 2 = 0 then i % 3 else i end from generate_series(1, 24000) i;)";
const std::string kHashedTable =
    "create table t(a int, b int); create index h on t using hash (b);" + kRows;
const std::string kDelete = R"(
    delete from t where case b when 0 then a < 16000 when 1 then a % 10 > 0 else a % 5 < 2 end)";
// The keys are written out, because the server rechecks rows quickly only against a constant list.
const std::string kEveryKey = [] {
  std::string keys = "0";
  for (int key = 1; key <= 24000; ++key) keys += "," + std::to_string(key);
  return "select from t where b = any('{" + keys + "}')";
}();

std::int64_t overflow_pages(Cluster& cluster) {
  return cluster.number(R"(create extension if not exists pgstattuple;
                           select overflow_pages from pgstathashindex('h'))");
}

void finds_every_row(Cluster& cluster) {
  CHECK(index_hits(cluster.connect(), kEveryKey) == cluster.number("select count(*) from t"));
}

}  // namespace

TEST_CASE("a hash index ends up as small as after the server's VACUUM, and grows again") {
  Cluster cluster = cluster_with(kHashedTable + kDelete + "; create index on t using brin (a)");
  Cluster twin = cluster.clone();
  same_as_server(cluster, kTableT + kThorough, {.probes = {kEveryKey}});
  const Running ours(cluster);
  const Running theirs(twin);
  const std::int64_t before = overflow_pages(twin);
  twin.sql("vacuum t");
  CHECK(overflow_pages(cluster) < before);
  CHECK(overflow_pages(cluster) <= overflow_pages(twin));
  CHECK(cluster.number("select ntuples from hash_metapage_info(get_raw_page('h', 0))") ==
        cluster.number("select count(*) from t"));

  const std::string size = cluster.sql("select pg_relation_size('h')");
  cluster.sql("insert into t select i, 0 from generate_series(1, 4000) i");
  CHECK(cluster.sql("select pg_relation_size('h')") == size);
  cluster.sql(kRows);
  finds_every_row(cluster);
}

TEST_CASE("the copies that a hash split left behind are removed") {
  Cluster cluster({.checksums = false});
  cluster.start();
  cluster.sql(R"(create table t(a int, b int); create index h on t using hash (b);
                 insert into t select i, i from generate_series(1, 100) i)");
  // A split cleans the old bucket itself, unless a scan has come to it in the meantime. So put the
  // old bucket back as it was, with the flag that asks for cleaning.
  const std::string file = cluster.file_of("h");
  cluster.stop();
  std::vector<Page> before = pages_of(file);
  cluster.sql(R"(insert into t select i, i from generate_series(101, 20000) i;
                 delete from t where a > 100 or a % 4 = 0; create extension pageinspect)");
  std::vector<Page> pages = pages_of(file);
  std::memcpy(pages[1].data(), before[1].data(), before[1].view().special());
  pages[1].bytes[kPageSize - 4] |= std::byte{0x40};
  write_pages(file, pages);

  Cluster standby = replayed_on_standby(cluster, "Hash");
  for (Cluster* side : {&cluster, &standby}) {
    CHECK(side->number("select ntuples from hash_metapage_info(get_raw_page('h', 0))") == 75);
    CHECK(side->number("select hasho_flag from hash_page_stats(get_raw_page('h', 1))") == 2);
    finds_every_row(*side);
  }
}

TEST_CASE("the server carries on with a hash index whose squeeze was cut short") {
  Cluster cluster({.checksums = false});
  cluster.start();
  cluster.sql(kHashedTable);
  const std::string file = cluster.file_of("h");
  const std::vector<Tid> dead = tids_from(cluster.connect(), kDelete + " returning ctid");
  cluster.stop();

  const auto states = crash_states(cluster, index::hash::method(), file, dead);
  REQUIRE(states.size() > 10);
  write_pages(file, states[states.size() / 2]);
  const Running server(cluster);
  finds_every_row(cluster);
  cluster.sql(kRows + "vacuum t");
  finds_every_row(cluster);
}

TEST_CASE("a standby replays the squeezing of hash buckets", "[short]") {
  if (server_major() < 10) SKIP("hash buckets are squeezed from 10 on");
  Cluster primary = cluster_with(kHashedTable + kDelete);
  Cluster standby = replayed_on_standby(primary, "MOVE_PAGE_CONTENTS");
  CHECK(overflow_pages(standby) == overflow_pages(primary));
  finds_every_row(standby);
  standby.sql(kRows);
  finds_every_row(standby);
}

}  // namespace pgpvac::test
