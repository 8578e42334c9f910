// --order benefit.
#include <csignal>

#include "integration/estimate/comparing.hpp"

namespace pgpvac::test {
namespace {

const Words kPublicTables{"-d", "postgres", "--schema", "public"};
const Words kByBenefit{"--order", "benefit"};

// By age they come as they are made. Nearly all dead space of `toasted` is in its TOAST table.
Cluster cluster_to_rank() {
  return cluster_with(R"(
      create table clean as select generate_series(1, 100000) a;
      create table little as select generate_series(1, 5000) a;
      delete from little where a % 2 = 0;
      create table toasted(a int, b text); alter table toasted alter b set storage external;
      insert into toasted select i, repeat('x', 8000) from generate_series(1, 100) i;
      delete from toasted where a % 2 = 0;
      create table much as select generate_series(1, 300000) a;
      delete from much where a % 2 = 0)");
}

Words order_of_tables(const Json& report) {
  Words names = report["tables"].texts("name");
  for (std::string& name : names) {
    if (name.starts_with("pg_toast_")) name = "TOAST";
  }
  return names;
}

}  // namespace

TEST_CASE("--order benefit takes the most dead space first, as the plan lists it") {
  const Cluster cluster = cluster_to_rank();
  const Words ranked{"much", "toasted", "TOAST", "little", "clean"};
  CHECK(order_of_tables(cluster.report(kPublicTables + kEstimate)) ==
        Words{"clean", "little", "toasted", "TOAST", "much"});
  for (const Words& flags : {kEstimate, Words{"--dry-run"}, Words{"--full", "--estimate"}})
    CHECK(order_of_tables(cluster.report(kPublicTables + kByBenefit + flags)) == ranked);

  const std::string plan = cluster.tool(kPublicTables + Words{"--dry-run"}).out;
  std::size_t place = 0;
  for (const char* name : {".much", ".toasted", ".pg_toast_", ".little", ".clean"}) {
    CAPTURE(plan, name);
    place = plan.find(name, place);
    REQUIRE(place != std::string::npos);
  }
  CHECK(order_of_tables(cluster.clone().report(kPublicTables + kByBenefit + Words{"--full"})) ==
        ranked);
  CHECK(order_of_tables(cluster.clone().report(kPublicTables + kByBenefit)) == ranked);

  // A run that is stopped at its first table has touched no other.
  Process run = cluster.spawn(kPublicTables + kByBenefit + kCrawling + Words{"-P", "--json"});
  wait_until([&] { return mentions(run.err(), " done)") || !run.running(); }, "progress");
  run.signal(SIGINT);
  const Finished stopped = run.wait();
  CHECK(mentions(stopped.err, "public.much"));
  for (const Json& table : Json::parse(stopped.out)["tables"].items())
    CHECK((table["pages_scanned"].number() > 0) == (table["name"].text() == "much"));
}

TEST_CASE("--order benefit takes a table near wraparound before all others") {
  const Cluster cluster = cluster_with(R"(
      create table much as select generate_series(1, 20000) a; delete from much where a % 2 = 0;
      create table old as select 1 a)");
  jump_to_xid(cluster, 1'700'000'000);
  cluster.tool({"-d", "postgres", "-t", "much", "--freeze"});
  CHECK(order_of_tables(cluster.report(kPublicTables + kByBenefit)) == Words{"old", "much"});
}

}  // namespace pgpvac::test
