// A disk that really fills up.
#pragma once

#include <fmt/core.h>
#include <sys/statvfs.h>

#include "integration/faults/mounts.hpp"
#include "support/integration.hpp"

namespace pgpvac::test {

inline constexpr std::int64_t kMegabyte = 1 << 20;

// Puts a folder, with its files, on a filesystem of its own.
class SmallDisk {
 public:
  explicit SmallDisk(std::string folder) : folder_(std::move(folder)) {
    const Folder aside;
    copy_folder(folder_, aside / "files");
    REQUIRE(::mount("tmpfs", folder_.c_str(), "tmpfs", 0, "size=128m,mode=700") == 0);
    give_to_owner(folder_);
    copy_folder(aside / "files/.", folder_);
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { ::umount2(folder_.c_str(), MNT_DETACH); }

  // A run may take some between the measuring and the shrinking, and then the kernel refuses.
  void leave_free(std::uint64_t bytes) {
    const auto shrink = [&] {
      const std::uint64_t size = size_ - filesystem_of(folder_).available_bytes + bytes;
      if (::mount(nullptr, folder_.c_str(), nullptr, MS_REMOUNT,
                  fmt::format("size={}", size).c_str()) != 0)
        return false;
      size_ = size;
      return true;
    };
    wait_until(shrink, "the filesystem is resized");
  }

  void leave_inodes(std::uint64_t count) const {
    struct statvfs status {};
    REQUIRE(::statvfs(folder_.c_str(), &status) == 0);
    const std::string option = fmt::format("nr_inodes={}", status.f_files - status.f_ffree + count);
    REQUIRE(::mount(nullptr, folder_.c_str(), nullptr, MS_REMOUNT, option.c_str()) == 0);
  }

 private:
  std::string folder_;
  std::uint64_t size_ = 128 * kMegabyte;
};

}  // namespace pgpvac::test
