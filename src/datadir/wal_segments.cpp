#include "datadir/wal_segments.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <sstream>

namespace pgpvac::datadir {

std::string history_path(const DataDirectory& directory, std::uint32_t timeline) {
  return directory.wal_path(fmt::format("{:08X}.history", timeline));
}

// Each line of a history file starts with one of the timeline's ancestors, and its end.
WalSegments::WalSegments(const DataDirectory& directory, std::uint32_t timeline)
    : folder_(directory.wal_path("")),
      layout_(directory.version(), directory.control()),
      timelines_{{timeline, Lsn{UINT64_MAX}}} {
  const auto bytes = read_file(history_path(directory, timeline), std::size_t{16} << 20);
  std::istringstream history(bytes ? std::string(as_text(*bytes)) : "");
  for (std::string line; std::getline(history, line);) {
    std::uint32_t parent = 0;
    std::uint32_t high = 0;
    std::uint32_t low = 0;
    if (std::sscanf(line.c_str(), "%9u %8X/%8X", &parent, &high, &low) == 3 && parent < timeline)
      timelines_[parent] = {std::uint64_t{high} << 32 | low};
  }
}

bool WalSegments::read(Lsn page_start, Page& page) {
  if (const std::uint64_t segment = layout_.segment_of(page_start); segment != segment_)
    open(segment);
  if (!file_ ||
      file_->read_some(page_start.value % layout_.segment_bytes(), page.bytes) != kPageSize)
    return false;
  const auto writer = timelines_.find(WalLayout::timeline_in(page.data()));
  return writer == timelines_.end() || page_start < writer->second;
}

WalReader WalSegments::read_from(Lsn first_record) {
  return {layout_, [this](Lsn lsn, Page& page) { return read(lsn, page); }, first_record};
}

void WalSegments::open(std::uint64_t segment) {
  segment_ = segment;
  for (const auto& [timeline, end] : timelines_) {
    file_ = File::open_if_exists(folder_ + layout_.segment_name(segment, timeline),
                                 O_RDONLY | O_NONBLOCK);
    if (!file_) continue;
    std::array<std::byte, WalLayout::kLongHeaderSize> header{};
    file_->read_some(0, header);
    if (!layout_.begins_segment(header.data(), segment)) file_.reset();
    return;
  }
}

}  // namespace pgpvac::datadir
