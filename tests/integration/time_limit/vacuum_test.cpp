#include "windows.hpp"

namespace pgpvac::test {
namespace {

// The older of the two, and so the first in every run, has an index of 2,000 pages.
const std::string kLargeIndex =
    "create table t (a int, b text);"
    "insert into t select i, lpad(i::text, 300, '0') from generate_series(1, 4000) i;"
    "create index on t (b) with (fillfactor = 10); delete from t where a % 2 = 0;" +
    wide_table("later", 20);
const Words kBothTables{"-t", "t", "-t", "later"};

}  // namespace

TEST_CASE("repeated runs finish a table whose scan is longer than the limit", "[short]") {
  const std::string jobs = GENERATE("1", "3");
  Cluster cluster = slow_cluster(wide_table("t", 1500));
  const std::string before = rows_of_copy(cluster);

  const std::vector<Json> reports =
      run_until_done(cluster, {"-t", "t", "-j", jobs, "--index-cleanup", "on"}, 0.7);
  REQUIRE(reports.size() > 1);
  std::int64_t removed = 0;
  for (const Json& report : reports) removed += table_in(report)["tuples_removed"].number();
  CHECK(removed == 3000);

  const Running running(cluster);
  CHECK(dead_pointers(cluster) == 0);
  CHECK(index_hits(cluster.connect(), "select * from t where a > 0") == 3000);
  intact(cluster, before);
  keeps_working(cluster, "insert into t select -i, '' from generate_series(1, 3000) i");
}

TEST_CASE("a run that ends its scan early unlinks the index pages that it has emptied") {
  Cluster cluster = slow_cluster(R"(
      create table t (a int, b text) with (fillfactor = 10);
      insert into t select i, repeat('x', 150) from generate_series(1, 8000) i;
      create index on t (a) with (fillfactor = 10); delete from t where a <= 1000)");
  std::int64_t deleted = 0;
  for (const Json& report : run_until_done(cluster, {"-t", "t"}, 1))
    deleted += table_in(report)["indexes"][0]["pages_deleted"].number();
  // A leaf has 34 of the 1000 entries.
  CHECK(deleted >= 20);
  sound(cluster);
}

TEST_CASE("a check of an index's links that is cut short does not count as passed") {
  Cluster cluster = cluster_with(kLargeIndex, {.checksums = false, .settings = kEvenPageCosts});
  const std::string file = cluster.file_of("t_b_idx");
  // The left link of a page that the check gets to late.
  overwrite(file, content_of(file).size() - 8192 * 10 - 16, std::string("\7\0\0\0", 4));
  // The sweep takes two seconds, and the check one more.
  const Json report = run_for(cluster, {"-t", "t", "-j", "1"}, 3);
  CHECK_FALSE(table_in(report)["finished"].flag());
  CHECK(dead_pointers(cluster) == table_in(report)["tuples_removed"].number());
  CHECK(cluster.report(kTableT, 3)["problems"][0]["code"].text() == "index_structure");
}

TEST_CASE("repeated runs remove a load that was rolled back") {
  Cluster cluster = slow_cluster(R"(
      create table t (a int primary key, b text) with (fillfactor = 10); begin;
      insert into t select i, repeat('x', 150) from generate_series(1, 4000) i; rollback)");
  run_until_done(cluster, {"-t", "t"}, 0.9);
  CHECK(cluster.number("select pg_relation_size('t')") == 0);
}

TEST_CASE("a table without dead rows is finished although its index is too large to search") {
  Cluster cluster = slow_cluster(R"(
      create table t as select point(i, i) p, repeat('x', 500) b from generate_series(1, 36000) i;
      create index on t using gist(p) include (b); vacuum freeze t)");
  const std::vector<Json> reports = run_until_done(cluster, {"-t", "t"}, 0.8);
  CHECK(has_note(reports.back(), "did not suffice to check the links"));
}

TEST_CASE("runs that can only prune get past the pages that earlier ones have pruned") {
  // No run can read as many pages as are pruned already.
  Cluster cluster = slow_cluster(wide_table("t", 2000));
  cluster.tool(kTableT + Words{"--index-cleanup", "off"});
  cluster.sql(R"(insert into t select i, repeat('x', 150) from generate_series(8001, 32000) i;
                 delete from t where a > 8000 and a % 2 = 0)");
  const Words flags{"-t", "t", "-j", "1", "--index-cleanup", "off"};
  std::int64_t removed = 0;
  for (int run = 0; run < 10 && removed < 100; ++run)
    removed += table_in(run_for(cluster, flags, 0.8))["tuples_removed"].number();
  CHECK(removed >= 100);
  CHECK(cluster.number("select count(*) from t") == 16000);
  sound(cluster);
}

TEST_CASE("where no pass over the indexes fits, a run prunes and says what it would take") {
  Cluster cluster = slow_cluster(kLargeIndex);
  const std::string before = rows_of_copy(cluster);

  const Json first = run_for(cluster, kBothTables, 0.8);
  CHECK(first["outcome"].text() == "stopped");
  CHECK_FALSE(table_in(first)["finished"].flag());
  CHECK(table_in(first)["tuples_removed"].number() > 0);
  CHECK(has_note(first, "A pass over the indexes of postgres.public.t"));
  CHECK(has_note(first, "Run again with --time-limit"));
  REQUIRE(limit_asked_for(first) >= 2);
  Cluster meanwhile = cluster.clone();
  intact(meanwhile, before);
  CHECK(dead_pointers(meanwhile) == table_in(first)["tuples_removed"].number());

  CHECK(run_for(cluster, kBothTables, limit_asked_for(first))["outcome"].text() == "done");
  CHECK(dead_pointers(cluster) == 0);
  intact(cluster, before);
}

TEST_CASE("a table that every run must read again does not starve the ones after it") {
  Cluster cluster = slow_cluster(wide_table("t", 2000) + wide_table("later", 20));
  const Words flags = kBothTables + Words{"--index-cleanup", "off"};
  cluster.tool(kTableT + Words{"--index-cleanup", "off"});
  // That has made `t` the younger table, so it takes another table to come after it.
  cluster.sql("drop table later;" + wide_table("later", 20));

  const Json report = run_for(cluster, flags, 0.8);
  CHECK(report["tables"].items().front()["name"].text() == "t");
  CHECK_FALSE(table_in(report)["finished"].flag());
  CHECK(table_in(report, "later")["tuples_removed"].number() == 40);
  CHECK(has_note(report, "read pages of postgres.public.t again"));
  REQUIRE(limit_asked_for(report) >= 2);
  CHECK(run_for(cluster, flags, limit_asked_for(report))["outcome"].text() == "done");
}

TEST_CASE("a limit that leaves no time for any table says so, and its advice works") {
  Cluster cluster = slow_cluster(wide_table("t", 100));
  const Json report = run_for(cluster, {"-t", "t"}, 0.001);
  CHECK(has_note(report, "too short to keep any work"));
  REQUIRE(limit_asked_for(report) > 0);
  CHECK(has_written_pages(run_for(cluster, {"-t", "t"}, limit_asked_for(report))));
}

TEST_CASE("a limit that is ample changes nothing") {
  Cluster cluster = cluster_with(bloated(20'000));
  const Json unlimited = cluster.clone().report(kTableT + kThorough);
  const Json limited = same_as_server(cluster, kTableT + kThorough + Words{"--time-limit", "1h"});
  CHECK(table_in(limited)["index_passes"].number() == 1);
  CHECK(table_in(limited)["pages_written"].number() ==
        table_in(unlimited)["pages_written"].number());
  CHECK(limit_asked_for(limited) == 0);
}

}  // namespace pgpvac::test
