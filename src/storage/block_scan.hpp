// Reading a range of a fork's blocks in order, at the pace that the run allows.
#pragma once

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

// Hands `visit` a PageOrDamage for each wanted block, and takes the blocks that are done off the
// range. Returns false if the run is stopping or `visit` has returned false. The range then starts
// at the block that was not done.
template <typename IsWanted, typename Visit>
bool scan_blocks(PageReader& reader, BlockRange& range, const workers::Pacer& pacer,
                 IsWanted is_wanted, Visit visit) {
  while (!range.empty()) {
    if (pacer.poll()) return false;
    const BlockNumber start = range.first;
    const BlockRange wanted = next_wanted_blocks(range, is_wanted);
    range.first = wanted.first;
    if (!wanted.empty()) {
      for (const PageRun run = reader.scan(wanted); range.first < run.blocks.end; ++range.first) {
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
