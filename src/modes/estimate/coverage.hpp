// Which pages of a table a run would read, according to the visibility map.
#pragma once

#include "modes/estimate/page_choice.hpp"
#include "modes/estimate/sample.hpp"
#include "storage/changing_reader.hpp"

namespace pgpvac::estimate {

class Coverage {
 public:
  // It reads the whole map, unless the target is rewritten.
  Coverage(const cluster::Cluster& cluster, const Target& target);

  const BlockSet& wanted() const { return wanted_; }
  const BlockSet& skipped() const { return skipped_; }
  std::uint32_t frozen_pages_skipped() const { return frozen_pages_skipped_; }
  // Without their pages_with_dead.
  const std::array<Slice, kSlices>& slices() const { return slices_; }
  std::size_t slice_of(BlockNumber block) const;

  std::uint8_t visibility_bits(BlockNumber block);

 private:
  // A run of blocks that the map would let the vacuum skip.
  struct SkippableRun {
    BlockRange blocks;
    std::uint32_t frozen = 0;
  };

  BlockNumber start_of_slice(std::size_t slice) const;
  PageView map_page(BlockNumber block);
  void take(BlockNumber first, std::span<const std::uint8_t> bits, std::uint8_t enough);
  void end_run(bool is_whole_table);

  BlockNumber end_;
  storage::ChangingReader map_;
  BlockNumber loaded_ = kNoBlock;
  Page page_;
  SkippableRun run_;
  BlockSet wanted_;
  BlockSet skipped_;
  std::uint32_t frozen_pages_skipped_ = 0;
  std::array<Slice, kSlices> slices_;
};

}  // namespace pgpvac::estimate
