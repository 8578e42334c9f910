// A volume whose bandwidth is limited, as a cloud volume's is. It is ext4 on a loop device, backed
// by nbdkit's memory behind its rate filter. Making one takes root.
#pragma once

#include <optional>

#include "bench/lab.hpp"

namespace pgpvac::bench {

inline constexpr std::uint64_t kSlowBytesPerSecond = 125'000'000;

class SlowVolume {
 public:
  SlowVolume();
  SlowVolume(const SlowVolume&) = delete;
  SlowVolume& operator=(const SlowVolume&) = delete;
  ~SlowVolume();

  Storage storage(unsigned runs) const;

 private:
  test::Folder home_;
  std::optional<test::Process> server_;
};

// Copying and checking go at full speed. The limit holds only while this object lives, and only if
// the cluster lies on such a volume.
class BandwidthLimit {
 public:
  explicit BandwidthLimit(const Cluster& cluster);
  BandwidthLimit(const BandwidthLimit&) = delete;
  BandwidthLimit& operator=(const BandwidthLimit&) = delete;
  ~BandwidthLimit() noexcept(false);

 private:
  std::string home_;  // empty for other storage
};

}  // namespace pgpvac::bench
