#include "modes/estimate/coverage.hpp"

#include <algorithm>

#include "format/maps.hpp"
#include "heap/thresholds.hpp"

namespace pgpvac::estimate {

using visibility_map::kBlocksPerPage;
using visibility_map::kBothBits;

Coverage::Coverage(const cluster::Cluster& cluster, const Target& target)
    : end_(target.end),
      map_(cluster.directory.fork_path(target.ref.table->locator, Fork::visibility_map),
           cluster.checksums()) {
  if (target.columns != nullptr) {
    wanted_.add({{}, end_});
    return;
  }
  constexpr std::uint8_t kNeverEnough = 0xFF;
  const std::uint8_t enough = target.skipping == Skipping::nothing ? kNeverEnough
                              : target.skipping == Skipping::frozen_pages
                                  ? kBothBits
                                  : visibility_map::kAllVisible;
  std::vector<std::uint8_t> bits;
  for (BlockNumber first; first < end_; first = first + static_cast<std::uint32_t>(bits.size())) {
    bits.resize(std::min(end_ - first, kBlocksPerPage));
    visibility_map::decode(map_page({first.value / kBlocksPerPage}), bits);
    // Each piece lies in one slice.
    for (std::span<const std::uint8_t> rest = bits; !rest.empty();) {
      const BlockNumber block = first + static_cast<std::uint32_t>(bits.size() - rest.size());
      const std::size_t count =
          std::min<std::size_t>(rest.size(), start_of_slice(slice_of(block) + 1) - block);
      take(block, rest.first(count), enough);
      rest = rest.subspan(count);
    }
  }
  end_run(run_.frozen == end_.value);
}

BlockNumber Coverage::start_of_slice(std::size_t slice) const {
  return {static_cast<std::uint32_t>(end_.value * slice / kSlices)};
}

std::size_t Coverage::slice_of(BlockNumber block) const {
  return ((std::size_t{block.value} + 1) * kSlices - 1) / end_.value;
}

// A map page that is missing or not sound reads as zeros, as it does for the server.
PageView Coverage::map_page(BlockNumber block) {
  if (block == loaded_) return page_.view();
  loaded_ = block;
  try {
    if (!map_.read(block, page_)) page_ = {};
  } catch (const Damage&) {
    page_ = {};
  }
  return page_.view();
}

std::uint8_t Coverage::visibility_bits(BlockNumber block) {
  return visibility_map::bits_at(map_page({block.value / kBlocksPerPage}),
                                 block.value % kBlocksPerPage);
}

void Coverage::take(BlockNumber first, std::span<const std::uint8_t> bits, std::uint8_t enough) {
  const auto is_skippable = [enough](std::uint8_t block) { return (block & enough) == enough; };
  const auto block_at = [&](auto place) {
    return first + static_cast<std::uint32_t>(place - bits.begin());
  };
  Slice& slice = slices_[slice_of(first)];
  slice.pages += static_cast<std::uint32_t>(bits.size());
  slice.pages_unfrozen +=
      static_cast<std::uint32_t>(std::ssize(bits) - std::ranges::count(bits, kBothBits));
  for (auto place = bits.begin(); place != bits.end();) {
    const auto wanted = std::find_if_not(place, bits.end(), is_skippable);
    run_.blocks.end = block_at(wanted);
    run_.frozen += static_cast<std::uint32_t>(std::count(place, wanted, kBothBits));
    if (wanted == bits.end()) return;
    end_run(false);
    place = std::find_if(wanted, bits.end(), is_skippable);
    wanted_.add({block_at(wanted), block_at(place)});
    run_ = {{block_at(place), block_at(place)}};
  }
}

// A vacuum reads a short run all the same, unless the whole table is frozen.
void Coverage::end_run(bool is_whole_table) {
  const bool is_skipped = is_whole_table || run_.blocks.size() >= heap::kShortestSkip;
  (is_skipped ? skipped_ : wanted_).add(run_.blocks);
  frozen_pages_skipped_ += is_skipped ? run_.frozen : 0;
}

}  // namespace pgpvac::estimate
