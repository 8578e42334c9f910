// Some of the line pointers of one heap page.
#pragma once

#include <array>
#include <bit>

#include "format/heap_tuple.hpp"

namespace pgpvac {

// Offset n is bit n % 64 of word n / 64.
struct OffsetSet {
  std::array<std::uint64_t, kMaxHeapOffset / 64 + 1> words{};

  void insert(OffsetNumber offset) { words[offset / 64] |= std::uint64_t{1} << offset % 64; }
  bool contains(OffsetNumber offset) const {
    return offset <= kMaxHeapOffset && (words[offset / 64] >> offset % 64 & 1) != 0;
  }
  unsigned size() const {
    unsigned count = 0;
    for (const std::uint64_t word : words) count += std::popcount(word);
    return count;
  }
  bool empty() const { return *this == OffsetSet{}; }

  friend bool operator==(const OffsetSet&, const OffsetSet&) = default;
};

}  // namespace pgpvac
