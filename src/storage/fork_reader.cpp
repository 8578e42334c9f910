#include "storage/fork_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "datadir/data_directory.hpp"

namespace pgpvac::storage {
namespace {

// Setting up a mapping costs more than copying this many pages.
constexpr std::uint32_t kMostCopiedBlocks = 8;
// Bounds the page tables and the resident memory of a scan.
constexpr std::uint32_t kWindowBlocks = 1024;

// A run ends at a multiple of its greatest length, and so never spans two segments or two windows.
BlockRange first_run_of(BlockRange wanted) {
  constexpr std::uint32_t kLength = ForkReader::kRunBlocks;
  return {wanted.first,
          wanted.first + std::min(wanted.size(), kLength - wanted.first.value % kLength)};
}

}  // namespace

ForkReader::ForkReader(std::string fork_path, BlockNumber end)
    : path_(std::move(fork_path)), end_(end) {}

const File& ForkReader::segment(std::uint32_t number) {
  if (!file_ || file_number_ != number) {
    file_ = File::open(datadir::segment_path(path_, number), O_RDONLY);
    file_number_ = number;
  }
  return *file_;
}

void ForkReader::read(std::span<const BlockNumber> blocks, std::span<Page> into) {
  for (std::size_t first = 0, end = 1; first < blocks.size(); first = end++) {
    while (end < blocks.size() && blocks[end] == blocks[end - 1] + 1 &&
           offset_in_segment(blocks[end]) != 0)
      ++end;
    segment(blocks[first].value / kBlocksPerSegment)
        .read(offset_in_segment(blocks[first]),
              std::as_writable_bytes(into.subspan(first, end - first)));
  }
}

// Cached pages are cheapest through a mapping. From storage, large reads measured twice as fast as
// the read-ahead behind page faults.
PageRun ForkReader::scan(BlockRange wanted) {
  const BlockRange blocks = first_run_of(wanted);
  if (!mapping_ || blocks.first < mapped_.first || blocks.end > mapped_.end) {
    if (wanted.size() <= kMostCopiedBlocks) return copy(blocks);
    map_window_of(blocks.first);
  }
  const std::size_t start = std::size_t{blocks.first - mapped_.first} * kPageSize;
  const std::size_t size = std::size_t{blocks.size()} * kPageSize;
  // The start may be there only because the last read ran ahead.
  if (!mapping_->is_cached(start + size - 1)) return copy(blocks);
  return {blocks, mapping_->bytes().data() + start};
}

PageRun ForkReader::copy(BlockRange wanted) {
  const BlockRange blocks = first_run_of(wanted);
  if (copies_.size() < blocks.size()) copies_.resize(blocks.size());
  segment(blocks.first.value / kBlocksPerSegment)
      .read(offset_in_segment(blocks.first),
            std::as_writable_bytes(std::span(copies_).first(blocks.size())));
  return {blocks, copies_.front().data()};
}

// The kernel silently cuts one such hint down to the device's read-ahead, which can be 128 kB.
void ForkReader::expect(BlockRange blocks) {
  constexpr std::uint32_t kBlocksPerHint = 16;
  const File& file = segment(blocks.first.value / kBlocksPerSegment);
  for (std::uint32_t done = 0; done < blocks.size(); done += kBlocksPerHint) {
    ::posix_fadvise(file.descriptor(), static_cast<off_t>(offset_in_segment(blocks.first + done)),
                    static_cast<off_t>(std::min(blocks.size() - done, kBlocksPerHint) * kPageSize),
                    POSIX_FADV_WILLNEED);
  }
}

void ForkReader::map_window_of(BlockNumber block) {
  const BlockNumber first{block.value / kWindowBlocks * kWindowBlocks};
  mapped_ = {first, first + std::min(kWindowBlocks, end_ - first)};
  mapping_.reset();
  mapping_ = Mapping::read_only(segment(first.value / kBlocksPerSegment), offset_in_segment(first),
                                std::size_t{mapped_.size()} * kPageSize);
  mapping_->expect_sequential_reads();
}

}  // namespace pgpvac::storage
