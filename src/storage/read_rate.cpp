#include "storage/read_rate.hpp"

#include <fcntl.h>

#include <chrono>
#include <vector>

#include "base/error.hpp"
#include "base/mapping.hpp"

namespace pgpvac::storage {

// A volume with a limit on its bandwidth allows a burst at first. So the file is read again and
// again, and only the last quarter of the reads counts.
std::optional<double> measure_read_rate(const std::string& path) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kReadBytes = std::size_t{4} << 20;
  constexpr std::size_t kMostReads = 128;
  constexpr std::chrono::milliseconds kMostTime{1500};
  std::vector<Clock::time_point> times{Clock::now()};
  try {
    const File file = File::open(path, O_RDONLY | O_DIRECT);
    const Mapping aligned = Mapping::shared_memory(kReadBytes);
    const std::uint64_t places = file.size() / kReadBytes;
    if (places == 0) return std::nullopt;
    while (times.size() <= kMostReads && times.back() - times.front() < kMostTime) {
      file.read((times.size() - 1) % places * kReadBytes, aligned.bytes());
      times.push_back(Clock::now());
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::size_t counted = divide_up(times.size() - 1, 4);
  const std::chrono::duration<double> taken = times.back() - times[times.size() - 1 - counted];
  return static_cast<double>(counted * kReadBytes) / taken.count();
}

}  // namespace pgpvac::storage
