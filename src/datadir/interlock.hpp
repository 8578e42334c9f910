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
  std::int32_t creator;
  std::uint64_t total_size;
  std::uint64_t free_offset;
  std::uint64_t dynamic_control;
  std::uint64_t index;
  std::uint64_t device;
  std::uint64_t inode;
};
static_assert(offsetof(InterlockHeader, device) == 40);

// One that was made for a data directory, and to which nobody is attached any more.
struct AbandonedSegment {
  int creator = 0;
  std::int64_t made_at = 0;
};

// An Error if processes use `root` through the segment of that number. Nothing if this IPC
// namespace has no such segment, or if it serves something else.
std::optional<AbandonedSegment> require_segment_unused(int id, const std::string& root);

}  // namespace pgpvac::datadir
