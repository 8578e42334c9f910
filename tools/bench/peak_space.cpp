#include "bench/peak_space.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

namespace pgpvac::bench {
namespace {

double bytes_used_on(const std::string& path) {
  struct statvfs status {};
  require(::statvfs(path.c_str(), &status) == 0, "cannot measure the filesystem of " + path);
  return static_cast<double>((status.f_blocks - status.f_bfree) * status.f_frsize);
}

// A file may go between the listing and its turn.
double bytes_allocated_in(const std::string& folder) {
  constexpr double kBlockBytes = 512;
  double bytes = 0;
  for (const std::string& name : list_directory(folder)) {
    struct stat status {};
    if (::stat((folder + "/").append(name).c_str(), &status) == 0)
      bytes += static_cast<double>(status.st_blocks) * kBlockBytes;
  }
  return bytes;
}

void remove_spare_segments(const Cluster& cluster) {
  const std::string current = cluster.control("Latest checkpoint's REDO WAL file");
  for (const std::string& name : list_directory(cluster.path("pg_wal"))) {
    if (name.size() == current.size() && name > current)
      test::remove_path(cluster.path("pg_wal/" + name));
  }
}

}  // namespace

PeakSpace peak_space_of(const Cluster& cluster, const std::function<void()>& work) {
  remove_spare_segments(cluster);
  const std::string folder = cluster.path("pg_wal");
  const double first_wal = bytes_allocated_in(folder);
  const double first_total = bytes_used_on(folder);

  std::atomic<bool> ended = false;
  std::future<PeakSpace> sampler = std::async(std::launch::async, [&] {
    PeakSpace peak;
    while (!ended) {
      // A segment that comes or goes during a sample must not pass for a relation file.
      const double earlier_wal = bytes_allocated_in(folder);
      const double total = bytes_used_on(folder) - first_total;
      const double wal = std::max(earlier_wal, bytes_allocated_in(folder)) - first_wal;
      peak = {std::max(peak.files, total - wal), std::max(peak.wal, wal),
              std::max(peak.total, total)};
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return peak;
  });
  try {
    work();
  } catch (...) {
    ended = true;
    throw;
  }
  ended = true;
  return sampler.get();
}

}  // namespace pgpvac::bench
