// The tree's nodes. Each maps one byte of a block number to a slot, and all zero bytes are an empty
// node. A slot of an inner node is a NodeRef; one of a leaf stands for offsets (offset_slot.hpp).
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.hpp"

namespace pgpvac::tidset {

using Slot = std::uint32_t;  // zero where there is nothing

inline constexpr unsigned kFanout = 256;
inline constexpr unsigned kLevels = 4;
inline constexpr std::size_t kNodeAlignment = 32;

// Level 0 is that of the leaves.
constexpr unsigned key_at(std::uint32_t block, unsigned level) {
  return (block >> (8 * level)) % kFanout;
}

// Bit n is set if byte n equals `key`.
inline std::uint64_t matches_in_sixteen(const std::byte* bytes, unsigned key) {
#if defined(__SSE2__) && !defined(PGPVAC_PORTABLE)
  const __m128i wanted = _mm_set1_epi8(static_cast<char>(key));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(load<__m128i>(bytes), wanted)));
#else
  std::uint64_t matches = 0;
  for (unsigned n = 0; n < 16; ++n)
    matches |= static_cast<std::uint64_t>(std::to_integer<unsigned>(bytes[n]) == key) << n;
  return matches;
#endif
}

// Keys in the order of their arrival.
template <unsigned kCapacity>
struct ListNode {
  std::array<std::uint8_t, kCapacity> keys;
  std::array<Slot, kCapacity> slots;

  // Unused places come last and hold no slot, so the first match is always the right one.
  // What the search reads beyond the keys is still in the node, and cannot match first.
  unsigned place_of(unsigned key) const {
    std::uint64_t matches = std::uint64_t{1} << kCapacity;
    const auto* bytes = reinterpret_cast<const std::byte*>(this);
    for (unsigned first = 0; first < kCapacity; first += 16)
      matches |= matches_in_sixteen(bytes + first, key) << first;
    return std::countr_zero(matches);
  }
  // Returns the key's place. `size` is the number of keys so far.
  unsigned add_key(unsigned key, unsigned size) {
    keys[size] = static_cast<std::uint8_t>(key);
    return size;
  }
  void prefetch(unsigned /*key*/) const {
    for (std::size_t line = 0; line < sizeof *this; line += 64)
      __builtin_prefetch(reinterpret_cast<const std::byte*>(this) + line);
  }
  unsigned first_key_from(unsigned from) const {
    unsigned first = kFanout;
    for (unsigned place = 0; place < kCapacity && slots[place] != 0; ++place)
      if (keys[place] >= from) first = std::min<unsigned>(first, keys[place]);
    return first;
  }
};

struct IndexedNode {
  std::array<std::uint8_t, kFanout> places;  // counted from 1
  std::array<Slot, 64> slots;

  unsigned place_of(unsigned key) const { return places[key] - 1U; }
  unsigned add_key(unsigned key, unsigned size) {
    places[key] = static_cast<std::uint8_t>(size + 1);
    return size;
  }
  void prefetch(unsigned key) const { __builtin_prefetch(&places[key]); }
  unsigned first_key_from(unsigned from) const {
    while (from < kFanout && places[from] == 0) ++from;
    return from;
  }
};

struct DirectNode {
  std::array<Slot, kFanout> slots;

  static unsigned place_of(unsigned key) { return key; }
  static unsigned add_key(unsigned key, unsigned /*size*/) { return key; }
  void prefetch(unsigned key) const { __builtin_prefetch(&slots[key]); }
  unsigned first_key_from(unsigned from) const {
    while (from < kFanout && slots[from] == 0) ++from;
    return from;
  }
};

using TinyNode = ListNode<6>;
using SmallNode = ListNode<32>;
static_assert(sizeof(TinyNode) == 32 && sizeof(SmallNode) == 160 && sizeof(IndexedNode) == 512 &&
              sizeof(DirectNode) == 1024);

inline constexpr unsigned kNodeKinds = 4;

// A node's place in the arena and its kind, so that a lookup reads no node header. Zero refers to
// an empty node that the arena keeps at its start, so that a lookup need not test for it either.
// That one is direct, as most are, so a gap in the set leaves a lookup's branches predictable.
struct NodeRef {
  Slot slot = 0;

  static NodeRef at(std::uint64_t position, unsigned kind) {
    return {static_cast<Slot>(position / kNodeAlignment * kNodeKinds + (kind + 1) % kNodeKinds)};
  }
  unsigned kind() const { return (slot - 1) % kNodeKinds; }
  std::uint64_t position() const { return std::uint64_t{slot / kNodeKinds} * kNodeAlignment; }

  // Calls `action` with the node as its own type. Kinds are numbered by rising size.
  template <typename Action>
  [[gnu::always_inline]] auto visit(std::byte* arena, Action action) const {
    std::byte* node = arena + position();
    if (kind() == 3) return action(*reinterpret_cast<DirectNode*>(node));
    if (kind() == 0) return action(*reinterpret_cast<TinyNode*>(node));
    if (kind() == 1) return action(*reinterpret_cast<SmallNode*>(node));
    return action(*reinterpret_cast<IndexedNode*>(node));
  }

  [[gnu::always_inline]] Slot find(std::byte* arena, unsigned key) const {
    return visit(arena, [key](const auto& node) {
      const unsigned place = node.place_of(key);
      const Slot mask = -static_cast<Slot>(place < node.slots.size());  // instead of a branch
      return node.slots[place & mask] & mask;
    });
  }

  // kFanout if there is none.
  unsigned first_key_from(std::byte* arena, unsigned from) const {
    return visit(arena, [from](const auto& node) { return node.first_key_from(from); });
  }
};

struct NodeShape {
  std::size_t capacity;
  std::size_t bytes;
};
template <typename... Nodes>
inline constexpr std::array kShapesOf{
    NodeShape{std::tuple_size_v<decltype(Nodes::slots)>, sizeof(Nodes)}...};
// By kind.
inline constexpr auto kNodeShapes = kShapesOf<TinyNode, SmallNode, IndexedNode, DirectNode>;

}  // namespace pgpvac::tidset
