#include "modes/estimate/page_choice.hpp"

#include <algorithm>
#include <random>

namespace pgpvac::estimate {
namespace {

// The most pages that every relation can have, if one that is smaller takes only its size.
std::uint32_t even_share(std::span<const std::uint32_t> sizes, std::uint32_t budget) {
  std::vector<std::uint32_t> ascending(sizes.begin(), sizes.end());
  std::ranges::sort(ascending);
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    const auto share = static_cast<std::uint32_t>(budget / (ascending.size() - i));
    if (share < ascending[i]) return std::max(share, 1U);
    budget -= ascending[i];
  }
  return UINT32_MAX;
}

}  // namespace

std::vector<std::uint32_t> share_out(std::span<const std::uint32_t> sizes, std::uint32_t budget) {
  const std::uint32_t even = even_share(sizes, budget / 2);
  std::vector<std::uint32_t> shares;
  std::uint64_t unread = 0;
  for (const std::uint32_t size : sizes) {
    shares.push_back(std::min(size, even));
    unread += size - shares.back();
  }
  const std::uint64_t rest = std::min<std::uint64_t>(budget / 2, unread);
  for (std::size_t i = 0; i < sizes.size() && unread > 0; ++i)
    shares[i] += static_cast<std::uint32_t>((sizes[i] - shares[i]) * rest / unread);
  return shares;
}

void BlockSet::add(BlockRange range) {
  if (range.empty()) return;
  size_ += range.size();
  if (!ranges_.empty() && ranges_.back().end == range.first) {
    ranges_.back().end = range.end;
  } else {
    ranges_.push_back(range);
  }
}

bool BlockSet::contains(BlockNumber block) const {
  const auto range = std::ranges::upper_bound(ranges_, block, {}, &BlockRange::end);
  return range != ranges_.end() && range->first <= block;
}

std::vector<BlockNumber> BlockSet::spread(std::uint32_t count, std::uint32_t seed) const {
  count = std::min(count, size_);
  std::vector<BlockNumber> blocks;
  blocks.reserve(count);
  std::minstd_rand random(seed);
  auto range = ranges_.begin();
  std::uint64_t before_range = 0;
  for (std::uint64_t part = 0; part < count; ++part) {
    const std::uint64_t first = part * size_ / count;
    const std::uint64_t place = first + random() % ((part + 1) * size_ / count - first);
    for (; place >= before_range + range->size(); ++range) before_range += range->size();
    blocks.push_back(range->first + static_cast<std::uint32_t>(place - before_range));
  }
  return blocks;
}

}  // namespace pgpvac::estimate
