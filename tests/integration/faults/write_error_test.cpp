// Storage that accepts writes and then fails to keep them.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "commit/local_disk.hpp"
#include "integration/faults/mounts.hpp"
#include "support/integration.hpp"
#include "support/refusal.hpp"

namespace pgpvac::test {
namespace {

constexpr std::size_t kMegabyte = 1 << 20;

bool may_mount_images() {
  const bool has_loop = ::access("/dev/loop-control", W_OK) == 0;
  if (!has_loop) WARN("there is no loop device here, so no real disk fails");
  return has_loop && may_mount();
}

void as_root(const Words& words) {
  const Finished finished = attempt({.words = words, .as_owner = false});
  INFO(finished.err);
  REQUIRE(finished.exit_code == 0);
}

// An ext4 of 64 MB on 8 MB of storage.
class ThinDisk {
 public:
  ThinDisk() {
    const std::string image = storage_ / "image";
    REQUIRE(::mount("tmpfs", (storage_ / "").c_str(), "tmpfs", 0, "size=8m") == 0);
    File::open(image, O_RDWR | O_CREAT).resize(64 * kMegabyte);
    as_root({"/sbin/mkfs.ext4", "-q", "-b", "4096", "-N", "512", "-O", "^has_journal", image});
    as_root({"mount", "-o", "loop,errors=continue", image, folder()});
  }
  ThinDisk(const ThinDisk&) = delete;
  ThinDisk& operator=(const ThinDisk&) = delete;
  ~ThinDisk() {
    for (const Folder* mount : {&files_, &storage_}) ::umount2((*mount / "").c_str(), MNT_DETACH);
  }

  std::string folder() const { return files_ / ""; }
  void grow_storage() const {
    REQUIRE(::mount(nullptr, (storage_ / "").c_str(), nullptr, MS_REMOUNT, "size=64m") == 0);
  }

 private:
  Folder storage_;
  Folder files_;
};

TEST_CASE("a sync of many files fails if writes were lost, whoever heard of that first") {
  if (!may_mount_images()) return;
  const std::string first_to_hear = GENERATE("nobody", "another program", "the early write-back");
  CAPTURE(first_to_hear);
  const ThinDisk thin;
  commit::LocalDisk disk(0600, true);
  disk.watch(thin.folder());
  const std::vector<std::byte> bytes(kMegabyte / 16, std::byte{1});
  std::vector<std::string> paths;
  for (int n = 0; n < 250; ++n) {
    disk.write_at(paths.emplace_back(fmt::format("{}{}", thin.folder(), n)), 0, bytes);
    if (n == 0) disk.sync(std::vector(250, paths.front()));  // this much fits
  }

  if (first_to_hear == "another program") {
    REQUIRE(::syncfs(File::open(thin.folder(), O_RDONLY).descriptor()) != 0);
  } else if (first_to_hear == "the early write-back") {
    REQUIRE_THAT(error_of([&] { disk.write_back(); }), Catch::Contains("could not sync"));
  }
  if (first_to_hear != "nobody") thin.grow_storage();
  CHECK_THAT(error_of([&] { disk.sync(paths); }), Catch::Contains("could not sync"));
}

}  // namespace
}  // namespace pgpvac::test
