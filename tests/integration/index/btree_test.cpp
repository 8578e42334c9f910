#include <fmt/core.h>

#include "index/btree/btree.hpp"
#include "index_file.hpp"

namespace pgpvac::test {
namespace {

// Keys so wide that 200 rows make a tree of three levels, and 3000 one of four.
std::string with_wide_keys(int rows) {
  return fmt::format(R"(
      create table t(a int, wide text); alter table t alter wide set storage plain;
      insert into t select i, repeat('x', 900) || lpad(i::text, 6, '0')
      from generate_series(1, {}) i;
      create index deep on t(wide);)",
                     rows);
}

// Both ends of the keys, a long stretch between them, and stretches of a leaf or two.
const std::string kDeepWithGaps = with_wide_keys(3000) + R"(
    create index sparse on t(a) with (fillfactor = 10);
    delete from t where a < 200 or a between 500 and 2200 or a % 50 < 20 or a > 2900;)";

std::string page_kinds(const std::string& index) {
  return fmt::format(R"(
      select string_agg(lower(type::text), '' order by block)
      from generate_series(1, pg_relation_size('{0}')::int / 8192 - 1) block,
           bt_page_stats('{0}', block);)",
                     index);
}

}  // namespace

TEST_CASE("btrees of every kind keep the entries that the server's VACUUM keeps", "[short]") {
  Cluster cluster = cluster_with(R"(
      create table t(a int, b int, c text, d numeric);
      create index grown on t(b); create index plain on t(b) /*13+ with (deduplicate_items = off)*/;
      insert into t select i, i % 40, case when i % 7 > 0 then md5((i / 3)::text) end, i % 900
      from generate_series(1, 12000) i;
      create index triples on t(c desc nulls last); create index partial on t(a) where b < 5;
      create index on t(upper(c), b); create unique index on t(a) /*11+ include (c)*/; create index on t(d);
      update t set b = b + 1 where a % 11 = 0;
      delete from t where a % 3 = 0 or hashint4(a) % 4 = 0 or b = 7;
      set enable_seqscan = off; set enable_bitmapscan = off; select count(c) from t where b = 7;
      create index invalid on t(b, a);
      update pg_index set indisvalid = false where indexrelid = 'invalid'::regclass)");
  same_as_server(cluster, kTableT + kThorough);

  const Running server(cluster);
  cluster.sql("update pg_index set indisvalid = true where indexrelid = 'invalid'::regclass");
  CHECK(index_hits(cluster.connect(), "select from t where b >= 0 and a > 0") ==
        cluster.number("select count(*) from t"));
  keeps_working(cluster, "insert into t select -i, i % 40, 'c', 1 from generate_series(1, 5000) i");
}

TEST_CASE("the btree pages that the server would delete are deleted, and used again") {
  const bool all_rows = GENERATE(false, true);
  Cluster cluster = cluster_with(kDeepWithGaps + (all_rows ? "delete from t;" : "") +
                                 "create extension pageinspect");
  Cluster twin = cluster.clone();
  cluster.tool(kTableT);
  const Running ours(cluster);
  const Running theirs(twin);
  twin.sql("vacuum t");
  for (const std::string& query :
       {page_kinds("deep"), page_kinds("sparse"),
        std::string("select root, level, fastroot, fastlevel from bt_metap('deep')")}) {
    CHECK(cluster.sql(query) == twin.sql(query));
  }
  sound(cluster);

  const std::string size = "select pg_relation_size('deep'), pg_relation_size('sparse')";
  const std::string before = cluster.sql(size);
  cluster.sql(R"(insert into t select i, repeat('x', 900) || lpad(i::text, 6, '0')
                 from generate_series(1000, 1600) i)");
  CHECK(cluster.sql(size) == before);
  sound(cluster);
}

TEST_CASE("workers that share the unlinking of a queue delete what the server deletes") {
  const bool is_logged = GENERATE(false, true);
  Cluster cluster = cluster_with(fmt::format(R"(
      create extension pageinspect;
      create {} table t as select generate_series(1, 100000)::bigint a;
      create index queue on t(a) with (fillfactor = 10);
      delete from t where a < 90000 and a % 25000 <> 0)",
                                             is_logged ? "" : "unlogged"));
  Cluster twin = cluster.clone();
  const Json report = cluster.report(kTableT + Words{"-j", "4", "--chunk-blocks", "32"});
  CHECK(table_in(report)["indexes"][0]["pages_deleted"].number() > 2000);
  twin.sql("vacuum t");
  CHECK(cluster.sql(page_kinds("queue")) == twin.sql(page_kinds("queue")));
  sound(cluster);
}

TEST_CASE("amcheck accepts a btree after each record of page deletion, and VACUUM finishes it") {
  constexpr int kCopies = 45;
  Cluster cluster({.checksums = false});
  cluster.start();
  cluster.sql(with_wide_keys(700));
  Words files;
  for (int copy = 0; copy < kCopies; ++copy) {
    cluster.sql(fmt::format("create index copy{} on t(wide)", copy));
    files.push_back(cluster.file_of(fmt::format("copy{}", copy)));
  }
  const std::vector<Tid> dead = tids_from(
      cluster.connect(), "delete from t where a < 480 or a between 560 and 610 returning ctid");
  cluster.stop();

  const auto states = crash_states(cluster, index::btree::method(), files[0], dead);
  REQUIRE(states.size() >= files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    write_pages(files[i], states[i * states.size() / files.size()]);
  }
  const Running server(cluster);
  sound(cluster);
  cluster.sql("vacuum t");
  for (int copy = 0; copy < kCopies; ++copy) {
    CHECK(cluster.sql(page_kinds(fmt::format("copy{}", copy))) == cluster.sql(page_kinds("deep")));
  }
  sound(cluster);
}

TEST_CASE("a standby replays the deletion of btree pages", "[short]") {
  Cluster primary = cluster_with(kDeepWithGaps);
  primary.start();
  install_inspectors(primary.connect());
  primary.stop();
  Cluster standby = replayed_on_standby(primary, "Generic");
  standby.sql("checkpoint");  // for inspectors that read the files
  CHECK(mentions(standby.sql(page_kinds("deep")), "ddd"));
  CHECK(standby.sql(page_kinds("deep")) == primary.sql(page_kinds("deep")));
  CHECK(standby.sql("set enable_sort = off; select a from t order by wide desc") ==
        primary.sql("select a from t order by -a"));
  sound(standby);
}

}  // namespace pgpvac::test
