// The System V segment to which every process of a server stays attached, and by which the next
// server knows that a data directory is still in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace pgpvac::datadir {

// PGShmemHeader, pg_shmem.h.
struct InterlockHeader {
  static constexpr std::int32_t kMagic = 679834894;  // PGShmemMagic

  std::int32_t magic;
  std::int32_t creator_pid;
  std::uint64_t total_size;
  std::uint64_t free_offset;
  std::uint64_t dsm_control;
  std::uint64_t index;
  std::uint64_t device;
  std::uint64_t inode;
};
static_assert(offsetof(InterlockHeader, device) == 40);

// A segment that was made for a data directory, and to which nobody is attached any more.
struct AbandonedSegment {
  int creator_pid = 0;
  std::int64_t made_at = 0;  // shm_ctime, in seconds since 1970
};

// An Error if processes use `root` through the segment with that ID. Returns nothing if this IPC
// namespace has no such segment, or if the segment does not belong to `root`.
std::optional<AbandonedSegment> require_segment_unused(int id, const std::string& root);

}  // namespace pgpvac::datadir
