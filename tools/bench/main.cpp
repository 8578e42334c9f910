#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>

#include "bench/chart.hpp"
#include "bench/suites.hpp"
#include "bench/workloads.hpp"
#include "pgpvac/options.hpp"
#include "workers/pool.hpp"

namespace pgpvac::bench {
namespace {

struct Suite {
  const char* name;
  void (*measure)(Lab&);
  const char* subject;
  bool must_be_named = false;
};

constexpr auto kSuites = std::to_array<Suite>({
    {"tree", measure_tree_speed, "building and searching the dead-TID tree, with 10 x ROWS TIDs"},
    {"vacuum", measure_vacuum, "each workload beside VACUUM and a plain copy; phases; workers"},
    {"slow", measure_slow_volume, "five workloads of ROWS / 2 on a volume of 125 MB/s; needs root"},
    {"memory", measure_tree_memory, "the tree's size beside the server's for the same dead TIDs"},
    {"emergency", measure_emergency, "the failsafe beside VACUUM (FREEZE, INDEX_CLEANUP OFF)"},
    {"check", measure_check, "--check beside pg_amcheck and pg_checksums"},
    {"export", measure_export, "--export beside COPY TO and pg_filedump; its memory at two sizes"},
    {"estimate", measure_estimate, "--estimate beside the real run; its time on a terabyte"},
    {"extensions", measure_extension_indexes, "hnsw, ivfflat and bloom, with the recalls"},
    {"small", measure_small_tables, "many small tables beside vacuumdb --all --freeze"},
    {"scale", measure_scale, "4 x ROWS beside a tenth of that, for a vacuum and for --full"},
    {"cold", measure_cold_scan, "a scan of 4 x ROWS from a cold cache beside plain reading"},
    // pg_repack comes with Debian's server, which is not the one that the others are to run on.
    {"full", measure_full, "--full beside VACUUM FULL and pg_repack, in time and space", true},
});

struct Request {
  Plan plan{.workloads = workload_names(), .jobs = workers::usable_cpus()};
  std::vector<std::string> suites;
  std::string chart_file;
  bool show = false;
};

void define_options(CLI::App& app, Request& request) {
  std::vector<std::string> names;
  std::string footer = "Suites:";
  for (const Suite& suite : kSuites) {
    names.emplace_back(suite.name);
    footer += fmt::format("\n  {:<12}{}", suite.name, suite.subject);
  }
  app.footer(footer);
  app.option_defaults()->always_capture_default();
  Plan& plan = request.plan;
  const CLI::Range runs(1, 1000);
  CLI::Option* suites = app.add_option("suites", request.suites, "All but full, if none is named")
                            ->check(CLI::IsMember(names));
  app.add_option("--workloads", plan.workloads, "For the suite vacuum")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(workload_names()));
  app.add_option("--dir", plan.directories, "Where to work: a RAM disk, a disk, or one of each")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::ExistingDirectory);
  app.add_option("--rows", plan.rows, "The scale")->check(CLI::Range(100'000, 500'000'000));
  app.add_option("--tables", plan.tables, "For the suite small")->check(CLI::Range(1, 1'000'000));
  app.add_option("-j,--jobs", plan.jobs, "Processes, on every side")
      ->check(CLI::Range(1U, kMaxJobs));
  app.add_option("--runs", plan.runs, "The median of how many runs")->check(runs);
  app.add_option("--disk-runs", plan.disk_runs, "The same on a disk, if it is to differ")
      ->check(runs)
      ->default_str("");
  CLI::Option* data = app.add_option("--data", plan.data_file,
                                     "Keep the tables in this file, replacing older ones");
  app.add_option("--chart", request.chart_file, "Draw that file's speed-ups as this SVG file")
      ->needs(data);
  app.add_flag("--show", request.show, "Measure nothing; print that file's tables")
      ->needs(data)
      ->excludes(suites);
}

// One suite's failure does not cost the others' figures.
bool measure(const Request& request) {
  Lab lab(request.plan);
  bool all_ran = true;
  for (const Suite& suite : kSuites) {
    const bool is_named = std::ranges::count(request.suites, suite.name) > 0;
    if (!is_named && (suite.must_be_named || !request.suites.empty())) continue;
    announce(fmt::format("suite {}", suite.name));
    try {
      suite.measure(lab);
    } catch (const std::exception& error) {
      announce(fmt::format("suite {} FAILED: {}", suite.name, error.what()));
      all_ran = false;
    }
  }
  announce("done");
  return all_ran;
}

bool serve(const Request& request) {
  const std::string& data_file = request.plan.data_file;
  // Read first in any case, so that a bad file does not come to light after minutes of work.
  const std::vector<Table> kept = load_tables(data_file);
  if (request.show) {
    require(!kept.empty(), "there are no figures in " + data_file);
    for (const Table& table : kept) fmt::print("{}", markdown(table));
  }
  const bool all_ran = request.show || measure(request);
  if (!request.chart_file.empty()) {
    const std::string svg = speed_up_svg(load_tables(data_file));
    require((std::ofstream(request.chart_file) << svg).flush().good(),
            "cannot write " + request.chart_file);
  }
  return all_ran;
}

}  // namespace
}  // namespace pgpvac::bench

int main(int argc, char** argv) {
  CLI::App app(
      "Times pgpvac-offline beside the PostgreSQL in $PGPVAC_TEST_BINDIR; prints Markdown.");
  pgpvac::bench::Request request;
  pgpvac::bench::define_options(app, request);
  CLI11_PARSE(app, argc, argv);
  try {
    return pgpvac::bench::serve(request) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception& error) {
    fmt::print(stderr, "pgpvac-bench: {}\n", error.what());
    return EXIT_FAILURE;
  }
}
