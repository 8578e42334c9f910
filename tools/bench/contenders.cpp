#include "bench/contenders.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "bench/slow_volume.hpp"
#include "format/page.hpp"
#include "workers/pool.hpp"

namespace pgpvac::bench {
namespace {

Timing vacuum_by_server(Cluster& cluster, std::string options, bool tuned) {
  // Else a server near wraparound would start a vacuum of its own.
  cluster.configure({{"autovacuum_freeze_max_age", "2000000000"}});
  if (tuned) cluster.configure({{"shared_buffers", "4GB"}, {"wal_buffers", "64MB"}});
  // VACUUM FULL rejects this option.
  if (tuned && test::server_major() >= 16 && options != "full") options += ", buffer_usage_limit 0";
  const test::Running server(cluster);
  const test::Session session = cluster.connect();
  if (tuned) {
    session.sql(R"(create extension pg_prewarm;
        select pg_prewarm(oid) from pg_class where oid >= 16384 and relkind in ('r', 'i'))");
  }
  return timed(cluster, [&] {
    return seconds_of([&] { session.sql(fmt::format("vacuum ({}) t; checkpoint", options)); });
  });
}

// Of the whole device, since it was attached. Zero for a filesystem without one.
double device_bytes_written(const std::string& path) {
  constexpr int kSectorsWrittenField = 7;
  constexpr double kSectorBytes = 512;
  const std::uint64_t device = filesystem_of(path).device;
  std::ifstream in(fmt::format("/sys/dev/block/{}:{}/stat", major(device), minor(device)));
  double sectors = 0;
  for (int field = 0; field < kSectorsWrittenField; ++field) in >> sectors;
  return sectors * kSectorBytes;
}

void rewrite_share(const std::string& path, unsigned rank, unsigned jobs) {
  std::vector<Page> pages(128);  // aligned, for the fastest copy
  const MutableBytes piece = std::as_writable_bytes(std::span(pages));
  const File file = File::open(path, O_RDWR);
  for (std::uint64_t at = rank * piece.size(); at < file.size(); at += jobs * piece.size())
    file.write(at, piece.first(file.read_some(at, piece)));
  file.sync();
}

// Zero for a process that is gone.
double private_bytes(int pid) {
  std::ifstream in(fmt::format("/proc/{}/status", pid));
  double kilobytes = 0;
  for (std::string word; in >> word;) {
    if (word == "RssAnon:") in >> kilobytes;
  }
  return kilobytes * 1024;
}

}  // namespace

Timings compete(const Cluster& source, const Storage& storage, const Contenders& contenders) {
  Copy copy(source, storage);
  std::map<std::string, std::vector<Timing>> all;
  for (unsigned run = 0; run < storage.runs; ++run) {
    for (const auto& [name, contender] : contenders) all[name].push_back(contender(copy.fresh()));
  }
  Timings medians;
  for (auto& [name, timings] : all) {
    std::ranges::sort(timings, {}, &Timing::seconds);
    medians[name] = timings[(timings.size() - 1) / 2];
  }
  return medians;
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Timing timed(const Cluster& cluster, const std::function<double()>& seconds_of_work) {
  const BandwidthLimit limit(cluster);
  const double before = device_bytes_written(cluster.data());
  const double seconds = seconds_of_work();
  return {seconds, std::nullopt, device_bytes_written(cluster.data()) - before};
}

double program_seconds(const Words& words, std::string* out) {
  std::optional<test::Process> process;
  const double seconds = seconds_of([&] {
    process.emplace(test::Command{words});
    // Process::wait polls, which would round the time up.
    siginfo_t ended{};
    ::waitid(P_PID, process->pid(), &ended, WEXITED | WNOWAIT);
  });
  const test::Finished done = process->wait();
  require(done.exit_code == 0, fmt::format("{} exited with {}:\n{}{}", words.front(),
                                           done.exit_code, done.err, done.out.substr(0, 2000)));
  if (out != nullptr) *out = done.out;
  return seconds;
}

Contender tool(unsigned jobs, const Words& flags, const std::string& work_left) {
  return [=, judged = work_left.empty()](Cluster& cluster) mutable {
    std::string out;
    const Words command{test::tool_path(), cluster.data(), "--json", "-j", std::to_string(jobs)};
    Timing timing = timed(cluster, [&] { return program_seconds(command + flags, &out); });
    require(judged || cluster.number(work_left) == 0, "the tool left work undone: " + work_left);
    judged = true;
    timing.report = Json::parse(out);
    return timing;
  };
}

Contenders servers(const std::string& options) {
  return {{"stock", [=](Cluster& cluster) { return vacuum_by_server(cluster, options, false); }},
          {"tuned", [=](Cluster& cluster) { return vacuum_by_server(cluster, options, true); }}};
}

Contender compressing_server(const std::string& options) {
  return [=](Cluster& cluster) {
    cluster.configure({{"wal_compression", "on"}});
    return vacuum_by_server(cluster, options, true);
  };
}

double better_server_seconds(const Timings& timings) {
  return std::min(timings.at("stock").seconds, timings.at("tuned").seconds);
}

Contender copy_floor(unsigned jobs, const std::string& relations) {
  return [=](Cluster& cluster) {
    cluster.start();
    const Words names = cluster.connect().lines(
        "select pg_relation_filepath(oid) from pg_class where oid >= 16384 and " + relations);
    cluster.stop();
    Words files;
    for (const std::string& name : names) files = files + segments_of(cluster.path(name));
    const auto copy = [&](unsigned rank) {
      for (const std::string& file : files) rewrite_share(file, rank, jobs);
    };
    return timed(cluster, [&] { return seconds_of([&] { workers::run_pool(jobs, copy); }); });
  };
}

double peak_private_bytes(const Cluster& cluster, unsigned jobs, const Words& flags) {
  constexpr unsigned kPauseMicroseconds = 1000;
  test::Process process = cluster.spawn(flags + Words{"-j", std::to_string(jobs)});
  double peak = 0;
  while (process.running()) {
    ::usleep(kPauseMicroseconds);
    for (const int worker : process.children()) peak = std::max(peak, private_bytes(worker));
  }
  const test::Finished done = process.wait();
  require(done.exit_code == 0, "the tool failed:\n" + done.err);
  return peak;
}

std::vector<std::string> segments_of(const std::string& first) {
  std::vector<std::string> segments;
  for (std::string path = first; path_exists(path);) {
    segments.push_back(path);
    path = fmt::format("{}.{}", first, segments.size());
  }
  return segments;
}

void evict(const Words& files) {
  for (const std::string& path : files) {
    const File file = File::open(path, O_RDONLY);
    require(::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED) == 0,
            "cannot evict " + path);
  }
}

}  // namespace pgpvac::bench
