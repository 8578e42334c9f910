// --full beside VACUUM FULL and pg_repack, in time and in the disk space that each needs meanwhile.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "bench/contenders.hpp"
#include "bench/peak_space.hpp"
#include "bench/suites.hpp"
#include "bench/workloads.hpp"
#include "support/server/fixtures.hpp"
#include "support/server/oracle.hpp"

namespace pgpvac::bench {
namespace {

const std::string kStockFull = "`VACUUM FULL`";
const std::string kTunedFull = "`VACUUM FULL`, tuned";
const std::string kRepack = "pg_repack";

struct Variant {
  std::string name;
  Words flags;
};

const std::array<Variant, 3> kVariants{{{"`--full`", {"--full"}},
                                        {"`--full --no-wal`", {"--full", "--no-wal"}},
                                        {"`--full --low-space`", {"--full", "--low-space"}}}};

bool has_repack() {
  return path_exists(test::server_program("pg_repack"));
}

Contender repack(unsigned jobs) {
  return [=](Cluster& cluster) {
    const test::Running server(cluster);
    cluster.sql("create extension pg_repack");
    const double seconds =
        program_seconds(Words{test::server_program("pg_repack"), "-j", std::to_string(jobs)} +
                        test::kTableT + cluster.address());
    return Timing{seconds + seconds_of([&] { cluster.sql("checkpoint"); })};
  };
}

Contenders rewriters(unsigned jobs) {
  const Contenders server = servers("full");
  Contenders all{{kStockFull, server.at("stock")}, {kTunedFull, server.at("tuned")}};
  if (has_repack()) all[kRepack] = repack(jobs);
  for (const auto& [name, flags] : kVariants) all[name] = tool(jobs, test::kTableT + flags, "");
  return all;
}

struct Contents {
  std::string digest;
  double bytes = 0;  // with TOAST and indexes
};

Contents contents_of(Cluster& cluster) {
  const test::Running server(cluster);
  return {cluster.sql("select count(*), sum(hashtext(t::text)) from t"),
          std::stod(cluster.sql("select pg_total_relation_size('t')"))};
}

// Returns the new size.
double judge_rewrite(Cluster& cluster, const Contents& before, const BloatedWorkload& workload,
                     const std::string& side) {
  const test::Running server(cluster);
  const Contents after = contents_of(cluster);
  require(after.digest == before.digest, side + " changed the rows");
  require(after.bytes < 0.9 * before.bytes, side + " did not shrink the table");
  cluster.sql(R"(create extension amcheck;
      select bt_index_check(indexrelid, true) from pg_index join pg_class on oid = indexrelid
      where indrelid = 't'::regclass and relam = (select oid from pg_am where amname = 'btree'))");
  if (!workload.gin_condition.empty()) {
    const std::string query = " from t where " + workload.gin_condition;
    require(test::index_hits(cluster.connect(), "select" + query) ==
                cluster.number("set enable_bitmapscan = off; select count(*)" + query),
            side + " left a GIN index that disagrees with the table");
  }
  return after.bytes;
}

// These runs are not timed, as sampling takes a processor. They are the ones that are judged.
void add_space_rows(Table& table, const Lab& lab, const Cluster& source,
                    const BloatedWorkload& workload) {
  const unsigned jobs = lab.plan().jobs;
  Copy copy(source, lab.storages().front());
  const Contents before = contents_of(copy.fresh());
  const auto add = [&](const std::string& side, const std::function<std::string(Cluster&)>& run) {
    Cluster& cluster = copy.fresh();
    std::string memory;
    const PeakSpace peak = peak_space_of(cluster, [&] { memory = run(cluster); });
    table.rows.push_back({workload.name, side, megabytes_cell(before.bytes),
                          megabytes_cell(judge_rewrite(cluster, before, workload, side)),
                          megabytes_cell(peak.files), megabytes_cell(peak.wal),
                          megabytes_cell(peak.total), memory});
  };
  const Contenders all = rewriters(jobs);
  for (const std::string& side : {kStockFull, kRepack}) {
    if (all.contains(side)) add(side, [&](Cluster& cluster) { return all.at(side)(cluster), "-"; });
  }
  for (const Variant& variant : kVariants) {
    add(variant.name, [&](Cluster& cluster) {
      return megabytes_cell(peak_private_bytes(cluster, jobs, test::kTableT + variant.flags));
    });
  }
}

using TimingsByWorkload = std::vector<std::pair<std::string, Timings>>;

Table rewrite_time_table(const Storage& storage, const TimingsByWorkload& results) {
  Words sides{kStockFull, kTunedFull, kRepack};
  for (const Variant& variant : kVariants) sides.push_back(variant.name);
  Table table{"Rewriting on the " + storage.name, {"Workload"}};
  for (const std::string& side : sides) table.header.push_back(side + " s");
  table.header = table.header + Row{"Speed-up with WAL", "Speed-up without", "With `--low-space`"};

  std::vector<double> means(kVariants.size(), 1);
  for (const auto& [workload, timings] : results) {
    Row& row = table.rows.emplace_back(Row{workload});
    for (const std::string& side : sides)
      row.push_back(timings.contains(side) ? seconds_cell(timings.at(side).seconds) : "absent");
    const double server = std::min(timings.at(kStockFull).seconds, timings.at(kTunedFull).seconds);
    for (std::size_t i = 0; i < kVariants.size(); ++i) {
      const double ratio = server / timings.at(kVariants[i].name).seconds;
      row.push_back(ratio_cell(ratio));
      means[i] *= std::pow(ratio, 1 / static_cast<double>(results.size()));
    }
  }
  Row& last = table.rows.emplace_back(Row{"geometric mean"} + Row(sides.size()));
  for (const double mean : means) last.push_back(ratio_cell(mean));
  return table;
}

}  // namespace

void measure_full(Lab& lab) {
  if (!has_repack()) {
    announce(fmt::format(
        "pg_repack is ABSENT from {}, so it is left out. `scripts/bench full` installs Debian's "
        "package, such as postgresql-15-repack, and uses Debian's server.",
        test::server_bindir()));
  }
  const Storage& first = lab.storages().front();
  Table space{"Peak extra space of a rewrite on the " + first.name,
              {"Workload", "Run", "Before MB", "After MB", "Extra files MB", "Extra WAL MB",
               "Extra in all MB", "Private MB"}};
  std::map<std::string, TimingsByWorkload> results;
  for (const BloatedWorkload& workload : bloated_workloads(lab.plan().rows)) {
    announce(workload.name);
    const Cluster& source = lab.loaded(workload.script);
    announce("  space");
    add_space_rows(space, lab, source, workload);
    for (const Storage& storage : lab.storages()) {
      announce("  on the " + storage.name);
      results[storage.name].emplace_back(workload.name,
                                         compete(source, storage, rewriters(lab.plan().jobs)));
    }
    lab.release(workload.script);
  }
  for (const Storage& storage : lab.storages())
    lab.publish(rewrite_time_table(storage, results[storage.name]), storage.runs);
  lab.publish(space, 1);
}

}  // namespace pgpvac::bench
