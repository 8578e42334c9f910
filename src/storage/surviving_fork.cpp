#include "storage/surviving_fork.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "datadir/data_directory.hpp"
#include "format/checksum.hpp"
#include "storage/surviving_reader.hpp"

namespace pgpvac::storage {
namespace {

// The very last block number is InvalidBlockNumber, so that segment cannot be full.
constexpr std::uint32_t kLastWholeSegment = UINT32_MAX / kBlocksPerSegment - 1;

// Any failure counts as a missing file, as a failing disk may not even tell a size.
std::optional<std::uint64_t> size_if_known(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return status.st_size;
}

struct Sample {
  Page page;
  BlockNumber block;
};

// Up to 32 pages that are in use, from all over the first segment.
std::vector<Sample> sample_pages(const SurvivingFork& fork) {
  const std::uint32_t end = std::min(fork.blocks.end.value, kBlocksPerSegment);
  SurvivingReader reader(fork);
  std::vector<Sample> samples;
  for (BlockNumber block; block.value < end; block = block + (end / 32 + 1)) {
    const SurvivingPage& read = reader.read(block);
    if (read.state != SurvivingPage::State::sound) continue;
    samples.push_back({.block = block});
    samples.back().page.copy_from(read.page);
  }
  return samples;
}

// A tuple that was never updated holds its own TID, whose block counts from the start of the fork.
std::uint32_t segment_of(std::span<const Sample> samples) {
  std::map<std::uint32_t, std::size_t> votes{{0, 0}};
  for (const auto& [page, block] : samples) {
    for (OffsetNumber offset = 1; offset <= page.view().last_offset(); ++offset) {
      if (page.view().line_pointer(offset).state() != LineState::normal) continue;
      const Tid own = HeapTuple(page.view(), offset).ctid();
      if (own.offset == offset && own.block.value % kBlocksPerSegment == block.value)
        ++votes[own.block.value / kBlocksPerSegment];
    }
  }
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

}  // namespace

bool SurvivingFork::is_in_gap(BlockNumber block) const {
  const auto gap = std::ranges::upper_bound(gaps, block, {}, &BlockRange::end);
  return gap != gaps.end() && gap->first <= block;
}

std::string SurvivingFork::segment_path(BlockNumber block) const {
  return datadir::segment_path(path, (block - blocks.first) / kBlocksPerSegment);
}

const ForkFinder::Listing& ForkFinder::list(const std::string& folder) {
  const auto [known, is_new] = folders_.try_emplace(folder);
  Listing& listing = known->second;
  if (!is_new) return listing;
  try {
    for_each_name(folder, [&](std::string_view name) {
      const std::size_t dot = name.rfind('.');
      const std::string_view suffix = dot == std::string_view::npos ? "" : name.substr(dot + 1);
      std::uint32_t segment = 0;
      const char* end = std::from_chars(suffix.begin(), suffix.end(), segment).ptr;
      if (end != suffix.end() || segment > kLastWholeSegment) segment = 0;
      std::uint32_t& last = listing[std::string(segment == 0 ? name : name.substr(0, dot))];
      last = std::max(last, segment);
    });
  } catch (const Error& error) {
    if (is_resource_error(error.error_number())) throw;
  }
  return listing;
}

SurvivingFork ForkFinder::find(const std::string& path, bool checksums) {
  const Listing& listing = list(parent_path(path));
  const auto listed = listing.find(std::string_view(path).substr(path.rfind('/') + 1));
  const std::uint32_t last_listed = listed != listing.end() ? listed->second : 0;

  SurvivingFork fork{path, checksums};
  BlockNumber& end = fork.blocks.end;
  // A full segment may have a successor even if the folder could not be listed.
  for (BlockNumber first; first.value / kBlocksPerSegment <= kLastWholeSegment &&
                          (first.value / kBlocksPerSegment <= last_listed || first == end);
       first = first + kBlocksPerSegment) {
    const std::optional<std::uint64_t> size = size_if_known(fork.segment_path(first));
    fork.exists |= size.has_value();
    if (size.value_or(0) == 0) continue;
    if (end < first) fork.gaps.push_back({end, first});
    end = first + static_cast<std::uint32_t>(
                      std::min<std::uint64_t>(divide_up(*size, kPageSize), kBlocksPerSegment));
    if (::access(fork.segment_path(first).c_str(), R_OK) != 0) fork.gaps.push_back({first, end});
  }
  return fork;
}

SurvivingFork ForkFinder::find_alone(const std::string& path) {
  SurvivingFork fork = find(path, false);
  const std::vector<Sample> samples = sample_pages(fork);
  const std::uint32_t segment = segment_of(samples);
  if (fork.blocks.end.value <= kBlocksPerSegment && segment <= kLastWholeSegment) {
    const BlockNumber first{segment * kBlocksPerSegment};
    fork.blocks = {first, first + fork.blocks.size()};
  }
  // Where checksums were turned off, the pages that have not been written since still match. The
  // server leaves the field as it is then, so only the majority can tell.
  const auto matching = std::ranges::count_if(samples, [&](const Sample& sample) {
    const PageView page = sample.page.view();
    return page.checksum() == page_checksum(page, fork.blocks.first + sample.block.value);
  });
  fork.checksums = matching > 0 && 2 * static_cast<std::size_t>(matching) >= samples.size();
  return fork;
}

}  // namespace pgpvac::storage
