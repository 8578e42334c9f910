#include "format/slru.hpp"

#include <fmt/core.h>

#include <cassert>

namespace pgpvac {

std::string SlruLayout::segment_path(std::uint64_t segment) const {
  return fmt::format("{}/{:0{}X}", folder, segment, name_digits);
}

std::vector<std::uint64_t> SlruGeometry::segments_between(std::uint64_t first_entry,
                                                          std::uint64_t end_entry) const {
  assert(first_entry <= last_entry && end_entry <= last_entry);
  const std::uint64_t segment_count = segment_of(last_entry) + 1;
  std::vector<std::uint64_t> segments;
  for (std::uint64_t segment = segment_of(first_entry); segment != segment_of(end_entry);
       segment = (segment + 1) % segment_count) {
    segments.push_back(segment);
  }
  return segments;
}

}  // namespace pgpvac
