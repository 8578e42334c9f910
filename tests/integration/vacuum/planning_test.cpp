// What a run says about its work, beforehand and along the way.
#include <csignal>

#include "support/integration.hpp"

namespace pgpvac::test {

TEST_CASE("a dry run counts the map pages that the run then writes") {
  Cluster cluster = cluster_with(bloated(8000) + "delete from t where a between 2000 and 6000");
  const Json plan = table_in(cluster.report(kTableT + Words{"--dry-run"}));
  CHECK(plan["indexes"].find("name", "t_a_idx")["pages_deleted"].number() >= 9);
  const std::int64_t planned = plan["map_pages_written"].number();
  CHECK(table_in(cluster.report(kTableT))["map_pages_written"].number() == planned);
  CHECK(cluster.number(R"(
      select sum(pg_relation_size(oid, 'fsm') + pg_relation_size(oid, 'vm')) / 8192
      from pg_class where relname like 't\_%idx' or relname = 't')") == planned);
}

TEST_CASE("a dry run has no slice without a page") {
  const Cluster cluster = cluster_with(R"(
      create table empty(a int); create table t as select generate_series(1, 500) a)");
  const Json report = cluster.report({"-d", "postgres", "--schema", "public", "--dry-run"});
  CHECK(table_in(report, "empty")["slices"].size() == 0);
  CHECK(table_in(report)["slices"].size() ==
        static_cast<std::size_t>(table_in(report)["pages"].number()));
}

TEST_CASE("progress counts a TOAST table with its owner, as the summary does") {
  const Cluster cluster = cluster_with(bloated(20'000));
  Process run = cluster.spawn(kTableT + kCrawling + Words{"-P"});
  wait_until([&] { return mentions(run.err(), " done)") || !run.running(); }, "progress");
  run.signal(SIGINT);
  const Finished stopped = run.wait();
  CHECK(mentions(stopped.err, "(0 of 1 done)"));
  CHECK(mentions(stopped.out, "0 of 1 table "));
}

}  // namespace pgpvac::test
