// The tool's special jobs, each beside what PostgreSQL offers for it.
#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/contenders.hpp"
#include "bench/suites.hpp"
#include "bench/workloads.hpp"
#include "support/server/fixtures.hpp"

namespace pgpvac::bench {
namespace {

// Publishes a table for each storage, on which the tool runs with WAL and without.
void duel(Lab& lab, const std::string& title, const Cluster& source, const Contenders& contenders,
          const std::string& rival, const std::function<double(const Timings&)>& rival_seconds) {
  for (const Storage& storage : lab.storages()) {
    const Timings timings = compete(source, storage, contenders);
    const double theirs = rival_seconds(timings);
    Table table{title + " on the " + storage.name,
                {"Run", "Seconds", "Speed-up"},
                {{rival, seconds_cell(theirs), ratio_cell(1)}}};
    for (const char* side : {"With WAL", "`--no-wal`"}) {
      const double ours = timings.at(side).seconds;
      table.rows.push_back({side, seconds_cell(ours), ratio_cell(theirs / ours)});
    }
    lab.publish(table, storage.runs);
  }
}

Contenders with_tool(Contenders rivals, unsigned jobs, const Words& flags,
                     const std::string& work_left) {
  rivals["With WAL"] = tool(jobs, flags, work_left);
  rivals["`--no-wal`"] = tool(jobs, flags + Words{"--no-wal"}, work_left);
  return rivals;
}

// The server tells the size of its store only while VACUUM runs. A cursor's pin on an index page
// holds it there. Returns the number of dead TIDs and their bytes.
std::pair<std::int64_t, std::int64_t> server_tid_store(Cluster& cluster) {
  cluster.start();
  const test::Session cursor = cluster.connect();
  cursor.sql(R"(begin; set local enable_sort = off;
                declare pin cursor for select a from t order by a; fetch pin)");
  const test::Process vacuum(
      {Words{test::server_program("psql"), "-Xc", "vacuum (index_cleanup on) t"} +
       cluster.address()});
  test::wait_for(cluster, "phase = 'vacuuming indexes' from pg_stat_progress_vacuum");
  const std::pair store{cluster.number("select num_dead_item_ids from pg_stat_progress_vacuum"),
                        cluster.number("select dead_tuple_bytes from pg_stat_progress_vacuum")};
  cluster.stop(test::Shutdown::immediate);
  return store;
}

}  // namespace

void measure_emergency(Lab& lab) {
  constexpr std::uint32_t kPastFailsafeAge = 1'700'000'000;
  const Cluster aged = lab.workload("wide4").clone();
  test::jump_to_xid(aged, kPastFailsafeAge);
  const Contenders contenders = with_tool(
      servers("freeze, index_cleanup off"), lab.plan().jobs, test::kTableT + Words{"--freeze"},
      "select count(*) from pg_class where relname = 't' and age(relfrozenxid) > 1000");
  duel(lab, "Failsafe (wide4)", aged, contenders, "`VACUUM (FREEZE, INDEX_CLEANUP OFF)`",
       [](const Timings& timings) {
         require(timings.at("With WAL").report.value()["tables"][0]["failsafe"].flag(),
                 "the failsafe was not on");
         return better_server_seconds(timings);
       });
}

void measure_small_tables(Lab& lab) {
  const std::string jobs = std::to_string(lab.plan().jobs);
  const auto vacuumdb = [&](Cluster& cluster) {
    const test::Running server(cluster);
    const double seconds =
        program_seconds(Words{test::server_program("vacuumdb"), "--all", "--freeze", "-j", jobs} +
                        cluster.address());
    return Timing{seconds + seconds_of([&] { cluster.sql("checkpoint"); })};
  };
  const std::string script = small_tables_script(lab.plan().tables);
  duel(lab, fmt::format("{} small tables", lab.plan().tables), lab.loaded(script),
       with_tool({{"vacuumdb", vacuumdb}}, lab.plan().jobs, {"--freeze"}, kPagesNotFrozen),
       fmt::format("`vacuumdb --all --freeze -j {}`", jobs),
       [](const Timings& timings) { return timings.at("vacuumdb").seconds; });
  lab.release(script);
}

void measure_check(Lab& lab) {
  require(test::server_major() >= 14, "the suite \"check\" needs PostgreSQL 14 or later");
  const std::string jobs = std::to_string(lab.plan().jobs);
  const auto amcheck = [&](Cluster& cluster) {
    const test::Running server(cluster);
    for (const char* database : {"postgres", "template1"})
      cluster.sql("create extension amcheck", database);
    return Timing{program_seconds(Words{test::server_program("pg_amcheck"), "--all", "-j", jobs} +
                                  cluster.address())};
  };
  const auto checksums = [](Cluster& cluster) {
    return Timing{
        program_seconds({test::server_program("pg_checksums"), "--check", cluster.data()})};
  };
  const Storage& storage = lab.storages().front();
  Timings timings = compete(lab.workload("wide4"), storage,
                            {{"amcheck", amcheck},
                             {"checksums", checksums},
                             {"tool", tool(lab.plan().jobs, {"--check"}, "")}});
  const double both = timings["amcheck"].seconds + timings["checksums"].seconds;
  lab.publish({"Checking, from the cache",
               {"Workload", fmt::format("`pg_amcheck --all -j {}` s", jobs),
                "`pg_checksums --check` s", "`--check` s", "Speed-up over both"},
               {{"wide4", seconds_cell(timings["amcheck"].seconds),
                 seconds_cell(timings["checksums"].seconds), seconds_cell(timings["tool"].seconds),
                 ratio_cell(both / timings["tool"].seconds)}}},
              storage.runs);
}

void measure_tree_memory(Lab& lab) {
  require(test::server_major() >= 17, "the suite \"memory\" needs PostgreSQL 17 or later");
  Table table{"Memory for dead TIDs", {"Dead rows", "TIDs", "Server", "Tree", "Share"}};
  Copy copy(lab.workload("freeze"), lab.storages().front());
  // A page holds 136 rows. The server's store changes its form between three and four a page.
  for (const int every : {2, 34, 46, 136, 1000, 10'000}) {
    Cluster& cluster = copy.fresh();
    // The first page stays whole, since the cursor pins it.
    cluster.sql(fmt::format("delete from t where a > 200 and a % {} = 0", every));
    const Json ours = tool(lab.plan().jobs,
                           test::kTableT + Words{"--dry-run", "--index-cleanup", "on"}, "")(cluster)
                          .report.value()["tables"][0];
    const auto [tids, bytes] = server_tid_store(cluster);
    require(tids == ours["tuples_removed"].number(),
            "the server and the tool count other dead rows");
    table.rows.push_back({fmt::format("1 in {}", every), std::to_string(tids), human_bytes(bytes),
                          human_bytes(ours["tree_bytes"].number()),
                          percent_cell(ours["tree_bytes"].real() / static_cast<double>(bytes))});
  }
  lab.publish(table, 1);
}

}  // namespace pgpvac::bench
