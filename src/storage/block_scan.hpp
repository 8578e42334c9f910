// Reading a range of a fork's blocks in order, at the pace that the run allows.
#pragma once

#include <deque>

#include "storage/page_reader.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::storage {

// The blocks of one read: from the first that is wanted, and across small gaps, which are cheaper
// to read than to skip.
template <typename IsWanted>
BlockRange next_wanted_blocks(BlockRange range, IsWanted is_wanted) {
  constexpr std::uint32_t kWidestGap = 8;
  while (!range.empty() && !is_wanted(range.first)) ++range.first;
  const BlockNumber limit = range.first + std::min(range.size(), ForkReader::kRunBlocks);
  BlockNumber end = range.first;
  for (BlockNumber block = range.first; block < limit && block - end <= kWidestGap; ++block) {
    if (is_wanted(block)) end = block + 1;
  }
  return {range.first, end};
}

// Reads of this many blocks are left to the kernel's own read-ahead, which measured faster for
// them.
inline constexpr std::uint32_t kShortestStream = 128;

// Has the kernel fetch scattered blocks before a scan gets to them, many at once.
template <typename IsWanted>
class ReadAhead {
 public:
  ReadAhead(PageReader& reader, IsWanted is_wanted) : reader_(reader), is_wanted_(is_wanted) {}

  // `rest` is what the scan has left after its latest read.
  void keep_ahead_of(BlockRange rest) {
    for (; !asked_.empty() && asked_.front().first < rest.first; asked_.pop_front())
      weight_ -= weight_of(asked_.front());
    // One segment's file is open at a time.
    const std::uint32_t in_segment =
        kBlocksPerSegment - 1 - (rest.first.value - 1) % kBlocksPerSegment;
    const BlockNumber end = rest.first + std::min(rest.size(), in_segment);
    for (next_ = std::max(next_, rest.first); next_ < end && weight_ < kMostWeight;) {
      const BlockRange blocks = next_wanted_blocks({next_, end}, is_wanted_);
      next_ = blocks.end;
      if (blocks.empty()) break;
      if (blocks.size() < kShortestStream) reader_.expect(blocks);
      weight_ += weight_of(asked_.emplace_back(blocks));
    }
  }

 private:
  // At most 8 MB, or 64 requests, are under way.
  static constexpr std::uint32_t kMostWeight = 1024;
  static std::uint32_t weight_of(BlockRange blocks) { return std::max(blocks.size(), 16U); }

  PageReader& reader_;
  IsWanted is_wanted_;
  std::deque<BlockRange> asked_;
  std::uint32_t weight_ = 0;
  BlockNumber next_;
};

// Hands `visit` a PageOrDamage for each wanted block, and takes the blocks that are done off the
// range. Returns false if the run is stopping or `visit` has returned false. The range then starts
// at the block that was not done.
template <typename IsWanted, typename Visit>
bool scan_blocks(PageReader& reader, BlockRange& range, const workers::Pacer& pacer,
                 IsWanted is_wanted, Visit visit) {
  ReadAhead ahead(reader, is_wanted);
  while (!range.empty()) {
    if (pacer.poll()) return false;
    const BlockNumber start = range.first;
    const BlockRange wanted = next_wanted_blocks(range, is_wanted);
    range.first = wanted.first;
    if (!wanted.empty()) {
      const PageRun run = reader.scan(wanted);
      if (wanted.size() < kShortestStream) ahead.keep_ahead_of({run.blocks.end, range.end});
      for (; range.first < run.blocks.end; ++range.first) {
        if (!is_wanted(range.first)) continue;
        if (pacer.stopping() || !visit(reader.at(run, range.first))) return false;
        pacer.charge_read();
      }
    }
    pacer.advance(range.first - start);
  }
  return true;
}

// The same for all blocks of the range.
template <typename Visit>
bool scan_blocks(PageReader& reader, BlockRange& range, const workers::Pacer& pacer, Visit visit) {
  return scan_blocks(
      reader, range, pacer, [](BlockNumber) { return true; }, visit);
}

}  // namespace pgpvac::storage
