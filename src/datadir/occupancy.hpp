// Finding out whether anyone else uses a data directory. Nothing here writes.
#pragma once

#include <string>

#include "base/file.hpp"

namespace pgpvac::datadir {

// Keeps other copies of this tool out for as long as it, or a forked worker, lives.
class ToolLock {
 public:
  // Readers may share it.
  ToolLock(const std::string& root, bool to_write);

 private:
  File directory_;
};

// An Error if postmaster.pid names a process or a shared memory segment that still uses `root`.
void require_no_server(const std::string& root);

// An Error if processes use `root` through that System V segment. Returns whether it is one that
// they have left behind.
bool require_segment_unused(int id, const std::string& root);

// The start of the System V segment by which a server knows that a directory is in use.
struct InterlockHeader {
  static constexpr std::int32_t kMagic = 679834894;

  std::int32_t magic;
  std::int32_t creator;
  std::uint64_t total_size;
  std::uint64_t free_offset;
  std::uint64_t dynamic_control;
  std::uint64_t index;
  std::uint64_t device;
  std::uint64_t inode;
};
static_assert(offsetof(InterlockHeader, device) == 40);

}  // namespace pgpvac::datadir
