// Some of the line pointers of one heap page.
#pragma once

#include <array>
#include <bit>

#include "format/heap_tuple.hpp"

namespace pgpvac {

// Offset n is bit n % 64 of word n / 64.
struct OffsetSet {
  static constexpr std::size_t kBits = align_up(kMaxHeapOffset + 1, 64);

  std::array<std::uint64_t, kBits / 64> words{};

  // The offsets from 1 to `last`.
  static OffsetSet up_to(OffsetNumber last) {
    OffsetSet set;
    for (std::size_t i = 0; i < last / 64; ++i) set.words[i] = UINT64_MAX;
    set.words[last / 64] = UINT64_MAX >> (63 - last % 64);
    set.erase(0);
    return set;
  }

  void insert(OffsetNumber offset) { words[offset / 64] |= std::uint64_t{1} << offset % 64; }
  void erase(OffsetNumber offset) { words[offset / 64] &= ~(std::uint64_t{1} << offset % 64); }
  bool contains(OffsetNumber offset) const {
    return offset <= kMaxHeapOffset && (words[offset / 64] >> offset % 64 & 1) != 0;
  }
  unsigned size() const {
    unsigned count = 0;
    for (const std::uint64_t word : words) count += std::popcount(word);
    return count;
  }
  bool empty() const {
    std::uint64_t any = 0;
    for (const std::uint64_t word : words) any |= word;
    return any == 0;
  }

  // Both are zero if it is empty.
  OffsetNumber first() const {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] != 0) return static_cast<OffsetNumber>(i * 64 + std::countr_zero(words[i]));
    }
    return 0;
  }
  OffsetNumber last() const {
    for (std::size_t i = words.size(); i-- > 0;) {
      if (words[i] != 0) return static_cast<OffsetNumber>(i * 64 + 63 - std::countl_zero(words[i]));
    }
    return 0;
  }

  // In rising order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < words.size(); ++i) {
      for (std::uint64_t word = words[i]; word != 0; word &= word - 1) {
        visit(static_cast<OffsetNumber>(i * 64 + std::countr_zero(word)));
      }
    }
  }

  friend OffsetSet operator|(OffsetSet a, const OffsetSet& b) {
    for (std::size_t i = 0; i < a.words.size(); ++i) a.words[i] |= b.words[i];
    return a;
  }
  friend OffsetSet operator&(OffsetSet a, const OffsetSet& b) {
    for (std::size_t i = 0; i < a.words.size(); ++i) a.words[i] &= b.words[i];
    return a;
  }
  friend OffsetSet operator-(OffsetSet a, const OffsetSet& b) {
    for (std::size_t i = 0; i < a.words.size(); ++i) a.words[i] &= ~b.words[i];
    return a;
  }
  friend bool operator==(const OffsetSet&, const OffsetSet&) = default;
};

}  // namespace pgpvac
