#include "base/file_space.hpp"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pgpvac {
namespace {

// Where the kernel does not answer, the rest of the file is taken to be shared.
std::uint64_t shared_bytes(const File& file, std::uint64_t size) {
  constexpr std::size_t kExtentsPerCall = 128;
  alignas(fiemap) std::array<std::byte, sizeof(fiemap) + kExtentsPerCall * sizeof(fiemap_extent)>
      buffer{};
  auto* map = reinterpret_cast<fiemap*>(buffer.data());
  std::uint64_t shared = 0;
  for (std::uint64_t offset = 0; offset < size;) {
    map->fm_start = offset;
    map->fm_length = size - offset;
    map->fm_extent_count = kExtentsPerCall;
    if (::ioctl(file.descriptor(), FS_IOC_FIEMAP, map) != 0) return shared + (size - offset);
    for (const fiemap_extent& extent : std::span(&map->fm_extents[0], map->fm_mapped_extents)) {
      if ((extent.fe_flags & FIEMAP_EXTENT_SHARED) != 0) shared += extent.fe_length;
      offset = std::max<std::uint64_t>(offset + 1, extent.fe_logical + extent.fe_length);
    }
    if (map->fm_mapped_extents < kExtentsPerCall) break;
  }
  return shared;
}

bool is_written_in_place(const File& file) {
  int attributes = 0;
  return ::ioctl(file.descriptor(), FS_IOC_GETFLAGS, &attributes) == 0 &&
         (attributes & FS_NOCOW_FL) != 0;
}

}  // namespace

std::uint64_t space_to_overwrite(const std::string& path) {
  const std::optional<File> file = File::open_if_exists(path, O_RDONLY | O_NONBLOCK);
  if (!file) return 0;
  struct stat status {};
  struct statfs filesystem {};
  if (::fstat(file->descriptor(), &status) != 0 || ::fstatfs(file->descriptor(), &filesystem) != 0)
    throw system_error("examine", path, errno);

  constexpr std::uint64_t kStatBlockBytes = 512;
  const std::uint64_t size = status.st_size;
  const std::uint64_t holes = size - std::min(size, status.st_blocks * kStatBlockBytes);
  switch (static_cast<std::uint32_t>(filesystem.f_type)) {
    case BTRFS_SUPER_MAGIC:
      if (!is_written_in_place(*file)) return size;
      [[fallthrough]];
    case XFS_SUPER_MAGIC:
      return std::min(size, holes + shared_bytes(*file, size));
    case EXT4_SUPER_MAGIC:
    case TMPFS_MAGIC:
      return holes;
    default:
      return 0;  // A file that takes less than its size may be compressed, and have no holes.
  }
}

}  // namespace pgpvac
