#include <cmath>

#include "windows.hpp"

namespace pgpvac::test {

TEST_CASE("a table that is too large to rewrite in time gets a plain vacuum, and others go on") {
  const bool is_named = GENERATE(true, false);
  Cluster cluster = slow_cluster(wide_table("t", 1200) + wide_table("later", 30));
  const std::string contents = "select md5(string_agg(a || b, '' order by a)) from t";
  const std::string before = cluster.clone().sql(contents);
  const Words flags =
      Words{"--full"} + (is_named ? Words{"-t", "t", "-t", "later"} : Words{"--schema", "public"});

  const Json first = run_for(cluster, flags, 1);
  CHECK(first["outcome"].text() == "stopped");
  CHECK(has_written_pages(first));
  CHECK_FALSE(table_in(first)["rewritten"].flag());
  CHECK(has_note(first, "Rewriting postgres.public.t"));
  REQUIRE(limit_asked_for(first) >= 2);

  const Json second = run_for(cluster, flags, limit_asked_for(first));
  CHECK(second["outcome"].text() == "done");
  CHECK(table_in(second)["rewritten"].flag());
  const Running running(cluster);
  CHECK(cluster.sql(contents) == before);
  sound(cluster);
  has_no_stray_files(cluster);
}

TEST_CASE("repeated runs rewrite tables that do not fit into one limit together") {
  std::string script;
  for (const char* name : {"t1", "t2", "t3"}) script += wide_table(name, 2800);
  Cluster cluster = slow_cluster(script);
  const std::string size = "select max(pg_relation_size(oid)) from pg_class where relname ~ '^t.$'";
  const std::int64_t before = cluster.clone().number(size);

  // Each table is read four times, and half of it is written: 12,600 pages, or 0.6 seconds.
  const Words flags{"--full", "--schema", "public", "--cost-limit", "1000"};
  CHECK(run_until_done(cluster, flags, 1.5).size() > 1);
  CHECK(cluster.number(size) <= before / 2 + 8192);
  sound(cluster);
}

TEST_CASE("small tables that do not fit together are rewritten one after the other") {
  std::string script;
  for (const char* name : {"t1", "t2", "t3", "t4"}) script += wide_table(name, 400);
  const Json report =
      run_for(slow_cluster(script), {"--full", "--min-bloat", "0", "--schema", "public"}, 2);
  CHECK(report["outcome"].text() == "stopped");
  CHECK(table_in(report, "t1")["rewritten"].flag());
  CHECK(has_note(report, "--exclude-table"));
}

TEST_CASE("tables that cannot all be measured in time do not take turns without advice") {
  std::string script;
  for (const char* name : {"t1", "t2", "t3", "t4"}) script += wide_table(name, 1400);
  const Cluster cluster =
      slow_cluster(script + "vacuum full; vacuum freeze; select txid_current()");
  CHECK(run_until_done(cluster, {"--full", "--schema", "public"}, 1).size() > 1);
}

// Somewhere in this range the time runs out between making the new files and filling them.
TEST_CASE("wherever the limit falls in a rewrite, every row stays") {
  Cluster cluster = slow_cluster(wide_table("t", 50));
  for (int step = 0; step < 40; ++step)
    run_for(cluster, {"--full", "-t", "t"}, 0.002 * std::pow(1.15, step));
  const Running running(cluster);
  CHECK(cluster.number("select sum(a) from t") == 100 * 100);
  sound(cluster);
  has_no_stray_files(cluster);
}

}  // namespace pgpvac::test
