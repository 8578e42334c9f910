// The nodes of the radix tree. Each maps a key, which is one byte of a block number, to a slot. In
// an inner node the slot is a NodeRef to a child, and in a leaf it stands for the offsets of a
// block (offset_slot.hpp). There are four kinds of node, of rising size. In each kind, a node whose
// bytes are all zero is empty.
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

inline constexpr unsigned kKeyBits = 8;
inline constexpr unsigned kFanout = 1U << kKeyBits;
inline constexpr unsigned kLevels = 4;
inline constexpr std::size_t kNodeAlignment = 32;
inline constexpr std::size_t kCacheLineSize = 64;

// The byte of a block number that is the key on this level. The leaves are on level 0.
constexpr unsigned key_at(std::uint32_t block, unsigned level) {
  return (block >> (kKeyBits * level)) % kFanout;
}

// Compares sixteen bytes with `key`. Bit n of the result is set if byte n equals it.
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

// A node that lists its keys in the order in which they were added, and searches all of them at
// once.
template <unsigned kCapacity>
struct ListNode {
  std::array<std::uint8_t, kCapacity> keys;
  std::array<Slot, kCapacity> slots;

  // Returns kCapacity if the key is missing. An unused place has the key 0 and can match, but it
  // comes after all used places and its slot is zero, which also means missing. The search may read
  // past the keys into the slots; the bit set at kCapacity hides any match there.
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
    for (std::size_t line = 0; line < sizeof *this; line += kCacheLineSize)
      __builtin_prefetch(reinterpret_cast<const std::byte*>(this) + line);
  }
  unsigned first_key_from(unsigned from) const {
    unsigned first = kFanout;
    for (unsigned place = 0; place < kCapacity && slots[place] != 0; ++place)
      if (keys[place] >= from) first = std::min<unsigned>(first, keys[place]);
    return first;
  }
};

// A node with a table that gives, for every possible key, its place among the slots.
struct IndexedNode {
  std::array<std::uint8_t, kFanout> places;  // counted from 1; zero if the key is missing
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

// A node with a slot for every possible key.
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

// The kinds of node are numbered by rising size. Number 2 is the IndexedNode.
inline constexpr unsigned kTinyKind = 0;
inline constexpr unsigned kSmallKind = 1;
inline constexpr unsigned kDirectKind = 3;
inline constexpr unsigned kNodeKinds = 4;

// A reference to a node, which holds both its position in the arena and its kind. So nodes need no
// header for a lookup to read.
//
// Zero refers to an empty node that the arena keeps at its start, so a lookup need not test for a
// missing child either. That node is a DirectNode, like most others, which keeps the branches of a
// lookup predictable when it passes through a gap in the set. The kind is stored plus one, modulo
// kNodeKinds, to make zero mean that kind.
struct NodeRef {
  Slot slot = 0;

  static NodeRef at(std::uint64_t position, unsigned kind) {
    return {static_cast<Slot>(position / kNodeAlignment * kNodeKinds + (kind + 1) % kNodeKinds)};
  }
  unsigned kind() const { return (slot - 1) % kNodeKinds; }
  std::uint64_t position() const { return std::uint64_t{slot / kNodeKinds} * kNodeAlignment; }

  // Calls `action` with the node, cast to its own type.
  template <typename Action>
  [[gnu::always_inline]] auto visit(std::byte* arena, Action action) const {
    std::byte* node = arena + position();
    if (kind() == kDirectKind) return action(*reinterpret_cast<DirectNode*>(node));
    if (kind() == kTinyKind) return action(*reinterpret_cast<TinyNode*>(node));
    if (kind() == kSmallKind) return action(*reinterpret_cast<SmallNode*>(node));
    return action(*reinterpret_cast<IndexedNode*>(node));
  }

  // The slot for `key`, or zero if the node has none.
  [[gnu::always_inline]] Slot find(std::byte* arena, unsigned key) const {
    return visit(arena, [key](const auto& node) {
      const unsigned place = node.place_of(key);
      const Slot mask = -static_cast<Slot>(place < node.slots.size());  // instead of a branch
      return node.slots[place & mask] & mask;
    });
  }

  // The lowest key of the node that is at least `from`, or kFanout if there is none.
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
// The capacity and size of each kind of node.
inline constexpr auto kNodeShapes = kShapesOf<TinyNode, SmallNode, IndexedNode, DirectNode>;

}  // namespace pgpvac::tidset
