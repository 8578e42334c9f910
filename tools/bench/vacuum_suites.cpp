// An ordinary vacuum of one table: beside the server, on a slow volume, at ten times the size, and
// from a cold cache. --full shares the large table for its own figures at ten times the size.
#include <fcntl.h>
#include <fmt/core.h>

#include <cmath>

#include "base/mapping.hpp"
#include "bench/chart.hpp"
#include "bench/contenders.hpp"
#include "bench/slow_volume.hpp"
#include "bench/suites.hpp"
#include "bench/workloads.hpp"
#include "support/server/fixtures.hpp"

namespace pgpvac::bench {
namespace {

const Words kFreezeT = test::kTableT + Words{"--freeze"};
const Words kFullT = test::kTableT + Words{"--full"};
constexpr unsigned kManyJobs = 8;

// About 2 GB at the default scale.
std::uint64_t large_rows(const Plan& plan) {
  return plan.rows * 4;
}

const Row kPhaseHeader{"Opening", "Scan",  "Indexes",      "Heap",    "Maps",
                       "Finish",  "Other", "Serial share", "Tree MB", "Private MB"};

// Serial is whatever lies outside the three passes that workers share.
Row phase_cells(const Timing& timing, double private_bytes) {
  const Json& report = timing.report.value();
  const Json table = report["tables"][0];
  const double opening = report["seconds_opening"].real();
  Row row{seconds_cell(opening)};
  double shared = 0;
  for (const char* phase : {"scan", "indexes", "heap"}) {
    row.push_back(seconds_cell(table["seconds"][phase].real()));
    shared += table["seconds"][phase].real();
  }
  const double maps = table["seconds"]["maps"].real();
  const double finish = report["seconds_finishing"].real();
  const double other = timing.seconds - opening - shared - maps - finish;
  return row + Row{seconds_cell(maps),
                   seconds_cell(finish),
                   seconds_cell(other),
                   percent_cell(1 - shared / timing.seconds),
                   megabytes_cell(table["tree_bytes"].real()),
                   megabytes_cell(private_bytes)};
}

double private_bytes_on(const Lab& lab, const Cluster& source, const Words& flags = kFreezeT) {
  Copy copy(source, lab.storages().front());
  return peak_private_bytes(copy.fresh(), lab.plan().jobs, flags);
}

Contenders vacuum_contenders(const std::string& workload, unsigned jobs, bool vary_jobs) {
  Contenders all = servers(fmt::format("freeze, parallel {}", jobs - 1));
  // Without dead rows, the index is left as it is.
  all["floor"] = copy_floor(jobs, workload == "freeze" ? "relkind = 'r'" : "relkind in ('r', 'i')");
  all["wal"] = tool(jobs, kFreezeT);
  all["no-wal"] = tool(jobs, kFreezeT + Words{"--no-wal"});
  if (vary_jobs) {
    all["one job"] = tool(1, kFreezeT);
    all["many jobs"] = tool(kManyJobs, kFreezeT);
  }
  return all;
}

struct Result {
  std::string workload;
  Timings timings;
  double private_bytes = 0;
};

Table speed_up_table(const Storage& storage, const std::vector<Result>& results) {
  Table table{kChartedTitle + storage.name,
              {"Workload", "Server, stock s", "Server, tuned s", "Copy floor s", "With WAL s",
               "`--no-wal` s", "Speed-up with WAL", "Speed-up without"}};
  double with_wal = 1;
  double without = 1;
  for (const auto& [workload, timings, private_bytes] : results) {
    Row& row = table.rows.emplace_back(Row{workload});
    for (const char* side : {"stock", "tuned", "floor", "wal", "no-wal"})
      row.push_back(seconds_cell(timings.at(side).seconds));
    const auto gain = [&, &times = timings](const char* side) {
      const double ratio = better_server_seconds(times) / times.at(side).seconds;
      row.push_back(ratio_cell(ratio));
      return std::pow(ratio, 1 / static_cast<double>(results.size()));
    };
    with_wal *= gain("wal");
    without *= gain("no-wal");
  }
  table.rows.push_back(
      {"geometric mean", "", "", "", "", "", ratio_cell(with_wal), ratio_cell(without)});
  return table;
}

Table bytes_table(const Storage& storage, const std::vector<Result>& results) {
  Table table{
      "MB written on the " + storage.name,
      {"Workload", "Server, stock", "Server, tuned", "Copy floor", "With WAL", "`--no-wal`"}};
  for (const Result& result : results) {
    Row& row = table.rows.emplace_back(Row{result.workload});
    for (const char* side : {"stock", "tuned", "floor", "wal", "no-wal"})
      row.push_back(megabytes_cell(result.timings.at(side).bytes_written));
  }
  return table;
}

Table compression_table(const std::vector<Result>& results) {
  Table table{"Beside a server with wal_compression on, on the slow volume",
              {"Workload", "Server s", "Server MB", "With WAL s", "With WAL MB",
               "Dry run's estimate s", "Speed-up"}};
  double mean = 1;
  for (const auto& [workload, timings, private_bytes] : results) {
    const Timing& theirs = timings.at("compressing");
    const Timing& ours = timings.at("wal");
    mean *= std::pow(theirs.seconds / ours.seconds, 1 / static_cast<double>(results.size()));
    table.rows.push_back(
        {workload, seconds_cell(theirs.seconds), megabytes_cell(theirs.bytes_written),
         seconds_cell(ours.seconds), megabytes_cell(ours.bytes_written),
         seconds_cell(timings.at("dry run").report.value()["estimated_seconds"].real()),
         ratio_cell(theirs.seconds / ours.seconds)});
  }
  table.rows.push_back({"geometric mean", "", "", "", "", "", ratio_cell(mean)});
  return table;
}

Table slow_rewrite_table(const Cluster& source, const Storage& storage, unsigned jobs) {
  const Timings timings = compete(
      source, storage,
      {{"`VACUUM FULL`", servers("full").at("tuned")},
       {"`--full`", tool(jobs, kFullT)},
       {"`--full --wal-compression off`", tool(jobs, kFullT + Words{"--wal-compression", "off"})}});
  Table table{"Rewriting narrow1 on the slow volume", {"Run", "Seconds", "MB written"}};
  for (const auto& [side, timing] : timings)
    table.rows.push_back(
        {side, seconds_cell(timing.seconds), megabytes_cell(timing.bytes_written)});
  return table;
}

Table phase_table(const Storage& storage, const std::vector<Result>& results) {
  Table table{"Seconds per phase on the " + storage.name, Row{"Workload"} + kPhaseHeader};
  for (const auto& [workload, timings, private_bytes] : results)
    table.rows.push_back(Row{workload} + phase_cells(timings.at("wal"), private_bytes));
  return table;
}

Table jobs_table(const Storage& storage, unsigned jobs, const std::vector<Result>& results) {
  Table table{
      "Number of workers on the " + storage.name,
      {"Workload", "`-j 1` s", fmt::format("`-j {}` s", jobs), fmt::format("`-j {}` s", kManyJobs),
       fmt::format("Speed-up, 1 to {}", jobs), fmt::format("Time, {} over {}", kManyJobs, jobs)}};
  for (const Result& result : results) {
    const double one = result.timings.at("one job").seconds;
    const double usual = result.timings.at("wal").seconds;
    const double many = result.timings.at("many jobs").seconds;
    table.rows.push_back({result.workload, seconds_cell(one), seconds_cell(usual),
                          seconds_cell(many), ratio_cell(one / usual), ratio_cell(many / usual)});
  }
  return table;
}

double read_seconds(const Words& files, int flags) {
  const Mapping aligned = Mapping::shared_memory(8 << 20);
  return seconds_of([&] {
    for (const std::string& path : files) {
      const File file = File::open(path, O_RDONLY | flags);
      for (std::uint64_t at = 0; at < file.size();) at += file.read_some(at, aligned.bytes());
    }
  });
}

}  // namespace

void measure_vacuum(Lab& lab) {
  const Plan& plan = lab.plan();
  const Storage& first = lab.storages().front();
  std::map<std::string, std::vector<Result>> results;
  for (const std::string& name : plan.workloads) {
    announce(name);
    const Cluster& source = lab.workload(name);
    const double private_bytes = private_bytes_on(lab, source);
    for (const Storage& storage : lab.storages()) {
      announce("  on the " + storage.name);
      const Contenders contenders = vacuum_contenders(name, plan.jobs, &storage == &first);
      results[storage.name].push_back({name, compete(source, storage, contenders), private_bytes});
    }
    // Other suites use these two again. All would not fit in memory.
    if (name != "wide4" && name != "freeze") lab.release(workload_script(name, plan.rows));
  }
  for (const Storage& storage : lab.storages()) {
    lab.publish(speed_up_table(storage, results[storage.name]), storage.runs);
    if (!storage.in_memory) lab.publish(bytes_table(storage, results[storage.name]), storage.runs);
    lab.publish(phase_table(storage, results[storage.name]), storage.runs);
  }
  lab.publish(jobs_table(first, plan.jobs, results[first.name]), first.runs);
}

// One run of each is enough, because the limit and not the machine sets the times.
void measure_slow_volume(Lab& lab) {
  const unsigned jobs = lab.plan().jobs;
  const SlowVolume volume;
  const Storage storage = volume.storage(1);
  std::vector<Result> results;
  for (const std::string name : {"narrow1", "wide4", "uuid", "freeze", "queue"}) {
    announce(name);
    const std::string script = workload_script(name, lab.plan().rows / 2);
    Contenders contenders = vacuum_contenders(name, jobs, false);
    contenders["compressing"] = compressing_server(fmt::format("freeze, parallel {}", jobs - 1));
    contenders["dry run"] = tool(jobs, kFreezeT + Words{"--dry-run"}, "");
    results.push_back({name, compete(lab.loaded(script), storage, contenders)});
    if (name == "narrow1") lab.publish(slow_rewrite_table(lab.loaded(script), storage, jobs), 1);
    lab.release(script);
  }
  for (const Table& table : {speed_up_table(storage, results), bytes_table(storage, results),
                             compression_table(results)})
    lab.publish(table, 1);
}

void measure_scale(Lab& lab) {
  const Storage& storage = lab.storages().front();
  const unsigned jobs = lab.plan().jobs;
  const Row header{"Rows", "`--no-wal` s", "Growth", "With WAL s", "Growth"};
  Table vacuum{"Ten times the size (narrow1) on the " + storage.name, header + kPhaseHeader};
  Table full{"Ten times the size with `--full` (narrow1) on the " + storage.name,
             header + Row{"Private MB"}};
  Timings smaller;
  for (const std::uint64_t rows : {large_rows(lab.plan()) / 10, large_rows(lab.plan())}) {
    const Cluster& source = lab.loaded(workload_script("narrow1", rows));
    Timings timings = compete(source, storage,
                              {{"no-wal", tool(jobs, kFreezeT + Words{"--no-wal"})},
                               {"wal", tool(jobs, kFreezeT)},
                               {"full no-wal", tool(jobs, kFullT + Words{"--no-wal"})},
                               {"full wal", tool(jobs, kFullT)}});
    require(timings["full wal"].report.value()["tables"][0]["rewritten"].flag(),
            "--full did not rewrite the table");
    if (smaller.empty()) smaller = timings;
    const auto growth = [&](const Words& sides) {
      Row row{std::to_string(rows)};
      for (const std::string& side : sides) {
        row.push_back(seconds_cell(timings[side].seconds));
        row.push_back(ratio_cell(timings[side].seconds / smaller[side].seconds));
      }
      return row;
    };
    vacuum.rows.push_back(growth({"no-wal", "wal"}) +
                          phase_cells(timings["wal"], private_bytes_on(lab, source)));
    full.rows.push_back(growth({"full no-wal", "full wal"}) +
                        Row{megabytes_cell(private_bytes_on(lab, source, kFullT))});
  }
  lab.publish(vacuum, storage.runs);
  lab.publish(full, storage.runs);
}

void measure_cold_scan(Lab& lab) {
  const Storage& disk = lab.storages().back();
  require(!disk.in_memory, "the suite \"cold\" needs a --dir on a disk");
  const Contender dry_run = tool(lab.plan().jobs, kFreezeT + Words{"--dry-run"}, "");
  double bytes = 0;
  const auto cold_heap = [&](Cluster& cluster) {
    Words files = segments_of(cluster.file_of("t"));
    bytes = 0;
    for (const std::string& path : files) bytes += static_cast<double>(file_size(path).value());
    evict(files);
    return files;
  };
  const auto scan = [&](Cluster& cluster) {
    cold_heap(cluster);
    const Json table = dry_run(cluster).report.value()["tables"][0];
    require(table["pages_scanned"].number() == table["pages"].number(), "the scan skipped pages");
    return Timing{table["seconds"]["scan"].real()};
  };
  Timings timings = compete(
      lab.loaded(workload_script("narrow1", large_rows(lab.plan()))), disk,
      {{"buffered", [&](Cluster& cluster) { return Timing{read_seconds(cold_heap(cluster), 0)}; }},
       {"direct",
        [&](Cluster& cluster) { return Timing{read_seconds(cold_heap(cluster), O_DIRECT)}; }},
       {"scan", scan}});
  const double best_read = std::min(timings["buffered"].seconds, timings["direct"].seconds);
  Row row{megabytes_cell(bytes)};
  for (const char* side : {"buffered", "direct", "scan"})
    row.push_back(megabytes_cell(bytes / timings[side].seconds));
  row.push_back(percent_cell(best_read / timings["scan"].seconds));
  lab.publish(
      {"Scan from a cold cache",
       {"Heap MB", "Buffered read MB/s", "Direct read MB/s", "Scan MB/s", "Of the better read"},
       {row}},
      disk.runs);
}

}  // namespace pgpvac::bench
