// The folders that the server calls SLRUs, such as pg_xact. Each is one long array of entries,
// numbered by a counter that wraps around. The array is cut into pages, which have no header, and
// the pages are grouped into segment files that are named by their number.
#pragma once

#include <string>
#include <vector>

#include "format/page.hpp"
#include "format/version.hpp"

namespace pgpvac {

// Where an entry lies in the pages and segments.
struct SlruGeometry {
  static constexpr std::uint32_t kPagesPerSegment = 32;  // SLRU_PAGES_PER_SEGMENT, slru.h

  std::uint32_t entries_per_page = 0;
  std::uint64_t last_entry = UINT32_MAX;  // after which the counter wraps around

  constexpr std::uint64_t page_of(std::uint64_t entry) const { return entry / entries_per_page; }
  constexpr std::size_t index_in_page(std::uint64_t entry) const {
    return entry % entries_per_page;
  }
  constexpr bool starts_page(std::uint64_t entry) const { return index_in_page(entry) == 0; }
  constexpr std::uint64_t segment_of(std::uint64_t entry) const {
    return page_of(entry) / kPagesPerSegment;
  }
  // Inside its segment file.
  static constexpr std::uint64_t byte_offset_of_page(std::uint64_t page) {
    return page % kPagesPerSegment * kPageSize;
  }

  // From the segment of `first_entry` up to, not including, that of `end_entry`, in the order of
  // the counter.
  std::vector<std::uint64_t> segments_between(std::uint64_t first_entry,
                                              std::uint64_t end_entry) const;
};

// The same, with the names of the files.
struct SlruLayout : SlruGeometry {
  const char* folder = nullptr;  // relative to the data directory
  unsigned name_digits = 4;      // the least that a segment's name has

  // Both are relative to the data directory.
  std::string segment_path(std::uint64_t segment) const;
  std::string path_of_page(std::uint64_t page) const {
    return segment_path(page / kPagesPerSegment);
  }
};

// Two bits for each XID; see commit_log.hpp. CLOG_XACTS_PER_PAGE, clog.c
inline constexpr SlruGeometry kCommitLog{kPageSize * 4};
constexpr SlruLayout commit_log_of(const Version& version) {
  return {kCommitLog, version.commit_log_folder()};
}
// A time of 8 bytes and an origin of 2 for each XID. COMMIT_TS_XACTS_PER_PAGE, commit_ts.c
inline constexpr std::size_t kCommitTimestampSize = 10;
inline constexpr SlruLayout kCommitTimestamps{{kPageSize / kCommitTimestampSize}, "pg_commit_ts"};

}  // namespace pgpvac
