#include "bench/lab.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "bench/workloads.hpp"
#include "workers/pool.hpp"

namespace pgpvac::bench {
namespace {

namespace fs = std::filesystem;

std::string processor_name() {
  std::ifstream in("/proc/cpuinfo");
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "an unnamed processor";
}

std::string server_version() {
  const std::string line = test::output_of({test::server_program("postgres"), "--version"});
  const std::size_t start = line.find(')') + 2;
  return line.substr(start, line.find_first_of(" \n", start) - start);
}

}  // namespace

Lab::Lab(Plan plan) : plan_(std::move(plan)) {
  for (const std::string& directory : plan_.directories) {
    const bool in_memory = filesystem_of(directory).in_memory;
    require(std::ranges::count(storages_, in_memory, &Storage::in_memory) == 0,
            "--dir takes at most one folder on a RAM disk and one on a disk");
    storages_.insert(
        in_memory ? storages_.begin() : storages_.end(),
        {in_memory ? "RAM disk" : "disk", test::scratch_folder_in(canonical_path(directory)),
         in_memory, in_memory || plan_.disk_runs == 0 ? plan_.runs : plan_.disk_runs});
  }
}

const Cluster& Lab::loaded(const std::string& script) {
  if (!loaded_.contains(script)) {
    announce("  loading");
    // The harness's frugal settings go back to the server's defaults.
    Cluster cluster({.settings = {{"shared_buffers", "128MB"},
                                  {"max_connections", std::to_string(100 + plan_.jobs)},
                                  {"max_worker_processes", std::to_string(8 + plan_.jobs)},
                                  {"max_parallel_workers", std::to_string(8 + plan_.jobs)},
                                  {"max_parallel_maintenance_workers", std::to_string(plan_.jobs)},
                                  {"maintenance_work_mem", "1GB"},
                                  {"max_wal_size", "1GB"}}});
    cluster.sql(script);
    cluster.configure({{"fsync", "on"}, {"max_wal_size", "16GB"}});
    loaded_.emplace(script, std::move(cluster));
  }
  return loaded_.at(script);
}

const Cluster& Lab::workload(const std::string& name) {
  return loaded(workload_script(name, plan_.rows));
}

void Lab::publish(Table table, unsigned runs) const {
  table.origin =
      fmt::format("`--rows {} --jobs {} --runs {}`, PostgreSQL {}, {} CPUs of {}.", plan_.rows,
                  plan_.jobs, runs, server_version(), workers::usable_cpus(), processor_name());
  fmt::print("{}", markdown(table));
  std::fflush(stdout);
  if (!plan_.data_file.empty()) save_table(plan_.data_file, table);
}

Copy::Copy(const Cluster& source, const Storage& storage)
    : source_(source), folder_(storage.folder / fs::path(parent_path(cluster_.data())).filename()) {
  test::output_of({"mkdir", "-m", "700", folder_});
  test::output_of({"ln", "-s", folder_, cluster_.data()});
}

Copy::~Copy() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Cluster& Copy::fresh() {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
    std::error_code missing;
    const fs::path original = source_.data() / entry.path().lexically_relative(folder_);
    if (entry.is_regular_file() &&
        entry.last_write_time() != fs::last_write_time(original, missing))
      fs::remove(entry);
  }
  // A reflink would leave the copy uncached, and make its first write slower.
  test::output_of({"cp", "--archive", "--update", "--reflink=never", "--sparse=never",
                   source_.path("."), folder_});
  require(::syncfs(File::open(folder_, O_RDONLY).descriptor()) == 0, "cannot sync " + folder_);
  return cluster_;
}

void announce(std::string_view step) {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point kStart = Clock::now();
  fmt::print(stderr, "[{:4.0f} s] {}\n",
             std::chrono::duration<double>(Clock::now() - kStart).count(), step);
}

}  // namespace pgpvac::bench
