// Which pages go into a sample: how many of each relation, and where in it.
#pragma once

#include <span>
#include <vector>

#include "format/types.hpp"

namespace pgpvac::estimate {

// Divides `budget` pages among relations of these sizes. Half of it is dealt out evenly, so that
// small relations are read whole, and the rest goes by size. None gets more pages than it has, and
// none that has pages gets nothing.
std::vector<std::uint32_t> share_out(std::span<const std::uint32_t> sizes, std::uint32_t budget);

// Some of a relation's blocks.
class BlockSet {
 public:
  // Ranges must come in ascending order.
  void add(BlockRange range);

  std::uint32_t size() const { return size_; }
  bool contains(BlockNumber block) const;
  // The set is cut into `count` equal parts, and each gives one block. Its place in the part looks
  // random, so that rows that die in a rhythm cannot fool the sample, but follows from `seed`.
  std::vector<BlockNumber> spread(std::uint32_t count, std::uint32_t seed) const;

 private:
  std::vector<BlockRange> ranges_;
  std::uint32_t size_ = 0;
};

}  // namespace pgpvac::estimate
