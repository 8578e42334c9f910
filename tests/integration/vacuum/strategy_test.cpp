// How much a run does, and how fast: memory, bypass, eager scans, the failsafe and throttling.
#include <csignal>

#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

// The table t, all-visible and not frozen. Only the server leaves pages so. With a row on each
// page, few rows make many pages.
Cluster with_unfrozen_pages(int pages) {
  return cluster_with(R"(
      create table t(a int, pad char(500)) with (fillfactor = 10);
      insert into t select i, '' from generate_series(1, )" +
                          std::to_string(pages) + R"() i;
      select count(*) from t; checkpoint; vacuum t; select txid_current())",
                      {.checksums = false});
}

std::int64_t eagerly_scanned(const Cluster& cluster, const Words& flags = {}) {
  return table_in(cluster.report(kTableT + Words{"--dry-run"} + flags))["pages_eager_scanned"]
      .number();
}

}  // namespace

TEST_CASE("--memory is a hard limit, met with several passes") {
  Cluster cluster = cluster_with(R"(
      create table t(a int) with (fillfactor = 10);
      insert into t select generate_series(1, 9000 * 22); create index on t(a);
      delete from t where hashint4(a) % 3 = 0)");
  const Json table =
      table_in(same_as_server(cluster, kTableT + kThorough + Words{"-j", "3", "--memory", "64kB"}));
  CHECK(table["index_passes"].number() > 1);
  CHECK(table["tree_bytes"].number() <= 64 * 1024);
}

TEST_CASE("indexes are bypassed for dead items on under 2% of the pages, unless asked") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key) with (fillfactor = 10);
      insert into t select generate_series(1, 200 * 22); delete from t where a in (1, 100, 200))");
  const Json bypassed = table_in(cluster.report(kTableT));
  CHECK(bypassed["index_passes"].number() == 0);
  CHECK(bypassed["dead_pointers_kept"].number() == 3);
  CHECK(dead_pointers(cluster) == 3);

  Cluster asked = cluster.clone();
  asked.tool(kTableT + Words{"--index-cleanup", "on"});
  CHECK(dead_pointers(asked) == 0);

  cluster.sql("delete from t where a in (300, 400)");
  cluster.tool(kTableT + Words{"--index-cleanup", "off"});
  CHECK(dead_pointers(cluster) == 5);
  CHECK(table_in(cluster.report(kTableT))["index_passes"].number() == 1);
  CHECK(dead_pointers(cluster) == 0);
  sound(cluster);
}

TEST_CASE(
    "a normal run skips unfrozen pages and keeps the horizon; an aggressive one does neither") {
  Cluster cluster = with_unfrozen_pages(300);
  const std::string horizon = "select relfrozenxid from pg_class where relname = 't'";
  const std::int64_t before = cluster.number(horizon);
  cluster.configure({{"vacuum_freeze_min_age", "0"}});
  const Json normal = table_in(cluster.report(kTableT));
  CHECK_FALSE(normal["aggressive"].flag());
  CHECK(normal["pages_scanned"].number() <= 1);
  CHECK(normal["pages_eager_scanned"].number() == 0);  // under two regions
  CHECK(cluster.number(horizon) == before);

  cluster.configure({{"vacuum_freeze_table_age", "0"}});
  const Json aggressive = table_in(cluster.report(kTableT));
  CHECK(aggressive["aggressive"].flag());
  CHECK(aggressive["pages_all_frozen"].number() == 300);
  CHECK(cluster.number(horizon) == next_xid(cluster));
  sound(cluster);
}

TEST_CASE("eager scans freeze a fifth of the all-visible pages, and give up where they fail") {
  Cluster cluster = with_unfrozen_pages(8500);
  CHECK(eagerly_scanned(cluster) == 0);  // nothing is old enough to be worth it

  cluster.configure({{"vacuum_freeze_min_age", "0"}});
  CHECK(eagerly_scanned(cluster, {"--eager-freeze-failure-rate", "0"}) == 0);
  const std::int64_t alone = eagerly_scanned(cluster, {"-j", "1"});
  CHECK((alone > 1600 && alone <= 1700));

  const Json table = table_in(cluster.report(kTableT + Words{"-j", "4", "--chunk-blocks", "100"}));
  CHECK(table["pages_eager_scanned"].number() == alone);
  CHECK(table["pages_all_frozen"].number() >= alone);
  if (server_major() >= 18) {  // the first to have the table option
    REQUIRE(eagerly_scanned(cluster) > 0);
    cluster.sql("alter table t set (vacuum_max_eager_freeze_failure_rate = 0)");
    CHECK(eagerly_scanned(cluster) == 0);
  }
  sound(cluster);
}

TEST_CASE("eager scans that cannot freeze stop at each region's failure cap") {
  // The table's horizon is old, but its rows are too young to freeze.
  Cluster cluster = cluster_with(R"(
      create table t(a int, pad char(500)) with (fillfactor = 10);
      insert into t values (0, '');
      begin; select txid_current(); commit;)" +
                                     spend_xids(200) + R"(
      insert into t select i, '' from generate_series(1, 8500) i;
      select count(*) from t; checkpoint; vacuum t)",
                                 {.checksums = false});
  cluster.configure({{"vacuum_freeze_min_age", "100"}});
  const std::int64_t scanned = eagerly_scanned(cluster, {"--eager-freeze-failure-rate", "0.01"});
  CHECK(scanned > 0);
  CHECK(scanned <= 3 * 41 + 1);
}

TEST_CASE("past the failsafe age, a run only prunes and freezes, and is not throttled") {
  Cluster cluster = cluster_with(bloated(10'000) + "delete from t where a > 5000");
  const std::string before = rows_of_copy(cluster);
  const bool by_multixact = GENERATE(false, true);
  CAPTURE(by_multixact);
  (by_multixact ? jump_to_multixact : jump_to_xid)(cluster, 1'700'000'000);

  const Json report = cluster.report({"-j", "3", "--cost-delay", "1", "--cost-limit", "200"});
  const Json table = table_in(report);
  CHECK(table["failsafe"].flag());
  CHECK(table["index_passes"].number() == 0);
  CHECK(table["pages_truncated"].number() == 0);
  CHECK(report["seconds_delayed"].real() == 0);
  CHECK(report["ages"]["xid_after"].number() <= 50'000'000);
  CHECK(report["ages"]["mxid_after"].number() <= 5'000'000);
  CHECK(dead_pointers(cluster) == 7500);
  intact(cluster, before);

  CHECK_FALSE(table_in(cluster.report(kTableT))["failsafe"].flag());
  CHECK(dead_pointers(cluster) == 0);
}

TEST_CASE("SIGUSR2 turns the failsafe on midway") {
  Cluster cluster = cluster_with(bloated(30'000));
  const std::string before = rows_of_copy(cluster);
  Process tool = cluster.spawn(kTableT + kCrawling +
                               Words{"--freeze", "-j", "3", "--chunk-blocks", "16", "--json"});
  wait_until([&] { return !tool.children().empty() || !tool.running(); }, "workers run");
  tool.signal(SIGUSR2);
  const Finished done = tool.wait();
  REQUIRE(done.exit_code == 0);

  const Json table = table_in(Json::parse(done.out));
  CHECK(table["failsafe"].flag());
  CHECK(table["pages_scanned"].number() == table["pages"].number());
  CHECK(table["xid_age_after"].number() == 0);
  stopped_cleanly(cluster);
  CHECK(dead_pointers(cluster) == 15'000);
  intact(cluster, before);
}

TEST_CASE("the total delay is the same for any number of workers") {
  const std::string indexes =
      GENERATE("create index on t(a); create index on t((-a)); create index on t((a + 1));",
               "create index on t(d, a); create index on t(a) where a < 10;");
  CAPTURE(indexes);
  const Cluster source = cluster_with(
      "create table t as select i a, md5(i::text) d from generate_series(1, 30000) i;" + indexes +
      "delete from t where a % 2 = 0");
  const auto delay = [&](const std::string& jobs, const std::string& limit) {
    const Words flags{"-j",           jobs,  "--cost-delay",   "2",
                      "--cost-limit", limit, "--chunk-blocks", "32"};
    return source.clone().report(kTableT + flags)["seconds_delayed"].real();
  };
  const double alone = delay("1", "200");
  REQUIRE(alone > 0.05);  // 250 heap pages alone, dirtied at a cost of 20
  CHECK(std::abs(delay("4", "200") / alone - 1) < 0.1);
  CHECK(std::abs(delay("3", "400") / alone - 0.5) < 0.05);
}

}  // namespace pgpvac::test
