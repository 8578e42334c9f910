#include "bench/slow_volume.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>

#include <chrono>
#include <thread>

namespace pgpvac::bench {
namespace {

constexpr std::uint64_t kUnlimitedBytesPerSecond = 100'000'000'000;
// These lie in the volume's home.
constexpr const char* kRateFile = "/bits-per-second";
constexpr const char* kImageFolder = "/image";
constexpr const char* kMountPoint = "/volume";

void set_rate(const std::string& home, std::uint64_t bytes_per_second) {
  test::write_file(home + kRateFile, std::to_string(bytes_per_second * 8));
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));  // nbdkit reads it once a second
}

void run_as_root(const Words& words) {
  const test::Finished done = test::attempt({.words = words, .as_owner = false});
  require(done.exit_code == 0, words.front() + " failed:\n" + done.err);
}

}  // namespace

// The mounts are in a namespace of this process's own, so they go with it however it ends.
SlowVolume::SlowVolume() {
  require(::unshare(CLONE_NEWNS) == 0 &&
              ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0,
          "the slow volume needs the right to mount. Run as root, or name the other suites");
  const std::string& home = home_.path();
  const std::string image = home + kImageFolder + "/nbd";
  test::output_of({"mkdir", home + kImageFolder, home + kMountPoint});
  set_rate(home, kUnlimitedBytesPerSecond);
  server_.emplace(
      test::Command{.words = {"nbdfuse", home + kImageFolder, "--command", "nbdkit", "--single",
                              "--exit-with-parent", "--filter=rate", "memory", "size=16G",
                              fmt::format("rate={}", kUnlimitedBytesPerSecond * 8),
                              "rate-file=" + home + kRateFile},
                    .as_owner = false});
  test::wait_until([&] { return !server_->running() || path_exists(image); }, "nbdfuse is ready");
  require(server_->running(), "nbdfuse failed:\n" + server_->err());
  run_as_root({"mkfs.ext4", "-q", "-F", "-T", "largefile", "-E", "lazy_itable_init=0", image});
  run_as_root({"mount", "-o", "loop", image, home + kMountPoint});
  // Otherwise the image's own page cache would take the writes, at any speed.
  const std::string device =
      test::output_of({"findmnt", "--noheadings", "--output", "SOURCE", home + kMountPoint});
  run_as_root({"losetup", "--direct-io=on", device.substr(0, device.find('\n'))});
  test::give_to_owner(home + kMountPoint);
}

SlowVolume::~SlowVolume() {
  ::umount2((home_.path() + kMountPoint).c_str(), 0);
  ::umount2((home_.path() + kImageFolder).c_str(), MNT_DETACH);
}

Storage SlowVolume::storage(unsigned runs) const {
  return {"slow volume", home_.path() + kMountPoint, false, runs};
}

BandwidthLimit::BandwidthLimit(const Cluster& cluster) {
  const std::string home = parent_path(parent_path(canonical_path(cluster.data())));
  if (!path_exists(home + kRateFile)) return;
  home_ = home;
  set_rate(home_, kSlowBytesPerSecond);
  // The filter allows a burst of two seconds' worth, which no contender is to get.
  const File filler = File::temporary(home_ + kMountPoint);
  const std::vector<std::byte> zeros(kSlowBytesPerSecond / 8);
  for (unsigned eighth = 0; eighth < 24; ++eighth) filler.write(eighth * zeros.size(), zeros);
  filler.sync();
}

BandwidthLimit::~BandwidthLimit() noexcept(false) {
  if (!home_.empty()) set_rate(home_, kUnlimitedBytesPerSecond);
}

}  // namespace pgpvac::bench
