// Storage that accepts writes and then fails to keep them.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "commit/local_disk.hpp"
#include "integration/faults/mounts.hpp"
#include "integration/faults/small_disk.hpp"
#include "support/integration.hpp"
#include "support/refusal.hpp"

namespace pgpvac::test {
namespace {

// An ext4 of 64 MB on 8 MB of storage.
class ThinDisk {
 public:
  ThinDisk() {
    if (!commit::filesystem_sync_reports_errors() || !may_mount()) return;
    const std::string image = storage_ / "image";
    REQUIRE(::mount("tmpfs", (storage_ / "").c_str(), "tmpfs", 0, "size=8m") == 0);
    File::open(image, O_RDWR | O_CREAT).resize(64 * kMegabyte);
    REQUIRE(succeeds_as_caller(
        {"/sbin/mkfs.ext4", "-q", "-b", "4096", "-N", "512", "-O", "^has_journal", image}));
    mounted_ = succeeds_as_caller({"mount", "-o", "loop,errors=continue", image, folder()});
  }
  ThinDisk(const ThinDisk&) = delete;
  ThinDisk& operator=(const ThinDisk&) = delete;
  ~ThinDisk() {
    for (const Folder* mount : {&files_, &storage_}) ::umount2((*mount / "").c_str(), MNT_DETACH);
  }

  bool is_there() const { return mounted_; }
  std::string folder() const { return files_ / ""; }
  void grow_storage() const {
    REQUIRE(::mount(nullptr, (storage_ / "").c_str(), nullptr, MS_REMOUNT, "size=64m") == 0);
  }

 private:
  Folder storage_;
  Folder files_;
  bool mounted_ = false;
};

std::vector<std::string> write_files(commit::Disk& disk, const std::string& folder, int count,
                                     std::size_t size) {
  const std::vector<std::byte> bytes(size, std::byte{1});
  std::vector<std::string> paths;
  for (int n = 0; n < count; ++n)
    disk.write_at(paths.emplace_back(fmt::format("{}/{}", folder, n)), 0, bytes);
  return paths;
}

TEST_CASE("a sync of many files fails if writes were lost, whoever heard of that first") {
  const ThinDisk thin;
  if (!thin.is_there()) SKIP("it needs a loop device and Linux 5.17");
  const std::string first_to_hear = GENERATE("nobody", "another program", "the early write-back");
  CAPTURE(first_to_hear);
  const Folder root;
  std::filesystem::create_directory(root / "pg_tblspc");
  std::filesystem::create_symlink(thin.folder(), root / "pg_tblspc/7");
  commit::LocalDisk disk(0600, true);
  disk.watch(root / "");
  disk.sync(write_files(disk, root / "pg_tblspc/7", 250, 1));  // this much fits
  std::vector<std::string> paths = write_files(disk, root / "pg_tblspc/7", 250, kMegabyte / 16);

  if (first_to_hear == "another program") {
    for (const std::string& path : paths) ::fsync(File::open(path, O_RDONLY).descriptor());
    REQUIRE(::syncfs(File::open(thin.folder(), O_RDONLY).descriptor()) != 0);
  } else if (first_to_hear == "the early write-back") {
    REQUIRE_THAT(error_of([&] { disk.write_back(paths[0]); }), Catch::Contains("could not sync"));
  }
  if (first_to_hear != "nobody") thin.grow_storage();
  // A file elsewhere changes nothing for these.
  const Folder elsewhere;
  paths.push_back(write_files(disk, elsewhere / "", 1, 1).front());
  CHECK_THAT(error_of([&] { disk.sync(paths); }), Catch::Contains("could not sync"));
}

TEST_CASE("a sync of many files covers one that lies on another disk than its folder") {
  const ThinDisk thin;
  if (!thin.is_there()) SKIP("it needs a loop device and Linux 5.17");
  const int count = GENERATE(250, 2500);
  const bool is_link = GENERATE(true, false);
  CAPTURE(count, is_link);
  const Folder root;
  std::filesystem::create_directory(root / "global");
  commit::LocalDisk disk(0600, true);
  disk.watch(root / "");
  std::vector<std::string> paths = write_files(disk, root / "global", count, 1);
  const std::string far = write_files(disk, thin.folder(), 1, 1).front();
  const std::string near = paths.emplace_back(root / "global/16384");
  if (is_link) {
    std::filesystem::create_symlink(far, near);
  } else {
    File::open(near, O_RDWR | O_CREAT);
    REQUIRE(::mount(far.c_str(), near.c_str(), nullptr, MS_BIND, nullptr) == 0);
  }
  disk.sync(paths);  // this much fits

  disk.write_at(near, 0, std::vector(16 * kMegabyte, std::byte{1}));
  CHECK_THAT(error_of([&] { disk.sync(paths); }), Catch::Contains("could not sync"));
  ::umount2(near.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
}

}  // namespace
}  // namespace pgpvac::test
