// --estimate: how near it comes to the real run, and how long it takes on a huge table.
#include <fmt/core.h>

#include "bench/contenders.hpp"
#include "bench/suites.hpp"
#include "bench/workloads.hpp"
#include "support/server/fixtures.hpp"

namespace pgpvac::bench {
namespace {

const Words kEstimate{"--estimate"};

std::string error_cell(const Json& estimated, const Json& real) {
  if (real.real() == 0) return estimated.real() == 0 ? "0.0%" : "not zero";
  return percent_cell(estimated.real() / real.real() - 1);
}

void measure_errors(Lab& lab, const Storage& storage) {
  const unsigned jobs = lab.plan().jobs;
  const Words vacuum = test::kTableT + Words{"--freeze"};
  const Words full = test::kTableT + Words{"--full"};
  Table table{"Estimates on the " + storage.name,
              {"Workload", "Estimate takes s", "Error in dead rows", "In WAL", "In space returned",
               "Vacuum foreseen s", "Real s", "`--full` foreseen s", "Real s"}};
  for (const char* name : {"narrow1", "wide4", "uuid", "freeze", "queue"}) {
    const Timings timings = compete(lab.workload(name), storage,
                                    {{"plan", tool(jobs, vacuum + kEstimate, "")},
                                     {"vacuum", tool(jobs, vacuum)},
                                     {"plan of full", tool(jobs, full + kEstimate, "")},
                                     {"full", tool(jobs, full)}});
    const auto report = [&](const char* side) { return timings.at(side).report.value(); };
    const auto of_table = [&](const char* side, const char* key) {
      return test::table_in(report(side))[key];
    };
    table.rows.push_back(
        {name, seconds_cell(timings.at("plan").seconds),
         error_cell(of_table("plan", "tuples_removed"), of_table("vacuum", "tuples_removed")),
         error_cell(report("plan")["wal_bytes"], report("vacuum")["wal_bytes"]),
         error_cell(of_table("plan of full", "bytes_reclaimable"),
                    of_table("full", "bytes_returned")),
         seconds_cell(report("plan")["estimated_seconds"].real()),
         seconds_cell(timings.at("vacuum").seconds),
         seconds_cell(report("plan of full")["estimated_seconds"].real()),
         seconds_cell(timings.at("full").seconds)});
  }
  lab.publish(table, storage.runs);
}

// Each segment of the table is a hard link to its first. That takes a cluster without checksums,
// since a checksum covers the page's block number.
void measure_terabyte(Lab& lab, const Storage& storage) {
  constexpr unsigned kSegments = 1024;
  constexpr std::int64_t kRowsPerSegment = std::int64_t{4} * 131072;
  Cluster source({.checksums = false});
  source.sql(fmt::format(R"(
      create table t(a int, b text) with (fillfactor = 10);
      insert into t select i, repeat('x', 150) from generate_series(1, {}) i;
      delete from t where hashint4(a) % 4 = 0)",
                         kRowsPerSegment));
  const std::int64_t dead_rows =
      (kRowsPerSegment - source.number("select count(*) from t")) * kSegments;

  Copy copy(source, storage);
  Cluster& cluster = copy.fresh();
  const std::string first = cluster.file_of("t");
  require(file_size(first) == std::uint64_t{1} << 30, "the table does not fill one segment");
  for (unsigned segment = 1; segment < kSegments; ++segment)
    test::output_of({"ln", "--force", first, fmt::format("{}.{}", first, segment)});

  const test::Running server(cluster);
  evict({first});
  const Timing timing = tool(lab.plan().jobs, test::kTableT + kEstimate, "")(cluster);
  const Json seen = test::table_in(timing.report.value());
  lab.publish(
      {"Estimate of a terabyte on the " + storage.name,
       {"Pages", "Pages sampled", "Seconds", "Error in dead rows"},
       {{std::to_string(seen["pages"].number()), std::to_string(seen["pages_sampled"].number()),
         seconds_cell(timing.seconds),
         percent_cell(seen["tuples_removed"].real() / static_cast<double>(dead_rows) - 1)}}},
      1);
}

}  // namespace

void measure_estimate(Lab& lab) {
  for (const Storage& storage : lab.storages()) measure_errors(lab, storage);
  measure_terabyte(lab, lab.storages().back());
}

}  // namespace pgpvac::bench
