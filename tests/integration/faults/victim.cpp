#include "integration/faults/victim.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "support/server/require.hpp"
#include "support/server/templates.hpp"

namespace pgpvac::test {
namespace {

Cluster make_victim() {
  Cluster cluster(
      {.initdb_flags = {"--wal-segsize=1"},
       .settings = {
           {"shared_buffers", "4MB"}, {"wal_recycle", "off"}, {"vacuum_cost_page_miss", "2"}}});
  cluster.start();
  // Each takes its XID in turn, so the oldest comes first and slow last.
  cluster.sql(fmt::format(R"(
      create unlogged table u as select i a, md5(i::text) d from generate_series(1, 2000) i;
      create table t as select * from u;
      create table slow(a int, filler text) with (fillfactor = 10);
      alter table slow alter filler set storage plain;
      insert into slow select i, repeat('x', 7000) from generate_series(1, {}) i;
      create index on u(d); create index on t(d);
      delete from u where a % 2 = 0; delete from t where a % 2 = 0;)",
                          kSlowPages));
  install_inspectors(cluster.connect());
  cluster.stop();
  return cluster;
}

}  // namespace

Cluster victim() {
  return Cluster::from_template("victim", make_victim);
}

std::string victim_rows() {
  return template_text("victim rows", [] {
    Cluster copy = victim();
    return rows(copy);
  });
}

std::string victim_rows_after_recovery() {
  return template_text("victim rows after recovery", [] {
    Cluster copy = victim();
    const Running server(copy);
    copy.sql("truncate u");
    return rows(copy);
  });
}

std::string victim_file(const Cluster& cluster, const std::string& table) {
  return cluster.path(template_text("victim file " + table, [&] {
    return victim().sql(fmt::format("select pg_relation_filepath('{}')", table));
  }));
}

std::unique_ptr<Process> run_midway(const Cluster& cluster, const Words& flags) {
  const std::string slow = victim_file(cluster, "slow");
  const std::string page = page_of(slow, kShortestSkip);
  // Pages wait for their WAL until a sync is worth it, which without syncs is at once.
  auto run = std::make_unique<Process>(Command{
      Words{tool_path(), cluster.data(), "--no-sync", "--cost-delay", "10", "--cost-limit", "120"} +
      kVictimTables + flags});
  wait_until([&] { return page_of(slow, kShortestSkip) != page || !run->running(); },
             "slow is written");
  require(run->running(), "the run has ended too soon:\n" + run->err());
  return run;
}

Finished hurry(Process& run) {
  run.signal(SIGUSR2);
  return run.wait();
}

void goes_on_both_ways(Cluster& cluster) {
  const bool recovers = cluster.control("Database cluster state") != "shut down";
  Cluster served = cluster.clone();
  intact(served, recovers ? victim_rows_after_recovery() : victim_rows());

  cluster.tool(kVictimTables);
  stopped_cleanly(cluster);
  require(std::ranges::none_of(list_directory(cluster.data()),
                               [](const std::string& name) { return name.starts_with("pgpvac"); }),
          "the tool has left files of its own behind");
  intact(cluster, victim_rows());
}

}  // namespace pgpvac::test
