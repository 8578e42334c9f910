#include <numeric>
#include <utility>

#include "base/mapping.hpp"
#include "base/vectorised.hpp"
#include "tidset/tid_set.hpp"

namespace pgpvac::tidset {
namespace {

// TIDs are looked up in batches of this size. It is large enough to keep the memory system busy,
// and small enough that the prefetched lines stay in the first-level cache.
constexpr std::size_t kBatch = 128;

// In a tree of kLargeTree bytes or more, scattered lookups mostly wait for address translation,
// which huge pages avoid. Moving the tree to huge pages copies it. So that is put off until the
// lookups have cost about as much as the copy: one lookup for every kBytesPerLookup bytes.
constexpr std::uint64_t kLargeTree = std::uint64_t{16} << 20;
constexpr std::uint64_t kBytesPerLookup = 64;

// The node on that level that leads to the block.
[[gnu::always_inline]] inline NodeRef node_of(std::byte* arena, NodeRef root, BlockNumber block,
                                              unsigned lowest_level) {
  NodeRef node = root;
#pragma GCC unroll 4
  for (unsigned level = kLevels - 1; level != lowest_level; --level)
    node = {node.find(arena, key_at(block.value, level))};
  return node;
}

[[gnu::always_inline]] inline NodeRef leaf_of(std::byte* arena, NodeRef root, BlockNumber block) {
  return node_of(arena, root, block, 0);
}

// The first block of the set under `node` that is at or after `from`. The higher bytes of `from`
// must be the keys that lead to the node.
std::optional<BlockNumber> first_block(std::byte* arena, NodeRef node, unsigned level,
                                       std::uint32_t from) {
  const unsigned from_key = key_at(from, level);
  const unsigned shift = kKeyBits * level;
  for (unsigned key = from_key; (key = node.first_key_from(arena, key)) < kFanout; ++key) {
    const std::uint32_t start =
        key == from_key ? from : ((from >> shift) + key - from_key) << shift;
    if (level == 0) return BlockNumber{start};
    if (const auto block = first_block(arena, {node.find(arena, key)}, level - 1, start))
      return block;
  }
  return std::nullopt;
}

// Guesses from the first, middle and last TID whether the batch runs through few blocks in order. A
// wrong guess only costs time, because both ways of searching work for any order.
bool in_heap_order(std::span<const Tid> tids) {
  const BlockNumber first = tids.front().block;
  return tids.back().block - first <= tids.size() / 2 &&
         tids[tids.size() / 2].block - first <= tids.size() / 2;
}

constexpr std::size_t kRun = 16;

// Whether kRun TIDs name neighbouring line pointers of one block, as in an index on a serial key.
[[gnu::always_inline]] inline bool is_run(const Tid* tids) {
  static_assert(sizeof(Tid) == sizeof(std::uint64_t) && offsetof(Tid, offset) == 4);
  constexpr std::uint64_t kWithoutPadding = (std::uint64_t{1} << 48) - 1;
  const auto* bytes = reinterpret_cast<const std::byte*>(tids);
  const auto first = load<std::uint64_t>(bytes);
  std::uint64_t other = 0;
  for (std::uint64_t i = 0; i < kRun; ++i)
    other |= (load<std::uint64_t>(bytes + i * sizeof(Tid)) - (i << 32)) ^ first;
  return (other & kWithoutPadding) == 0 && tids[0].offset + kRun <= kMaxHeapOffset;
}

// The answers for a run are neighbouring bits of the set.
[[gnu::always_inline]] inline void find_run(OffsetNumber first, const OffsetSet& offsets,
                                            bool* found) {
  static_assert(kMaxHeapOffset / 8 + sizeof(std::uint32_t) <= sizeof offsets.words);
  const std::uint64_t bits = load<std::uint32_t>(&bytes_of(offsets.words)[first / 8]) >> first % 8;
  for (std::size_t i = 0; i < kRun; i += 8) {
    // Each byte gets all eight bits, keeps its own, and carries that into its top bit.
    const std::uint64_t own = (bits >> i & 0xFF) * 0x0101'0101'0101'0101 & 0x8040'2010'0804'0201;
    store(reinterpret_cast<std::byte*>(found + i),
          (own + 0x7F7F'7F7F'7F7F'7F7F) >> 7 & 0x0101'0101'0101'0101);
  }
}

// Looks up the leading TIDs that have the same block as the first, and returns how many those are.
PGPVAC_VECTORISED std::size_t find_in_block(std::span<const Tid> tids, const OffsetSet& offsets,
                                            bool* __restrict found) {
  const BlockNumber block = tids.front().block;
  std::size_t i = 0;
  for (; i + kRun <= tids.size() && tids[i].block == block && is_run(&tids[i]); i += kRun)
    find_run(tids[i].offset, offsets, found + i);
  for (; i < tids.size() && tids[i].block == block; ++i)
    found[i] = offsets.contains(tids[i].offset);
  return i;
}

}  // namespace

Reader::Reader(TidSet set)
    : arena_(set.arena()->base()),
      lookups_until_huge_pages_(
          static_cast<std::int64_t>(std::max(set.bytes_used(), kLargeTree) / kBytesPerLookup)),
      root_(set.arena()->root()),
      leaf_(leaf_of(arena_, root_, block_)) {}

void Reader::move_to(BlockNumber block) {
  if (block.value / kFanout != block_.value / kFanout) leaf_ = leaf_of(arena_, root_, block);
  block_ = block;
  highest_ = std::max(highest_, block);
  read_offsets(arena_, leaf_.find(arena_, key_at(block.value, 0)), offsets_);
}

std::size_t Reader::find(std::span<const Tid> tids, bool* found) {
  for (std::size_t done = 0; done < tids.size(); done += kBatch) {
    const auto batch = tids.subspan(done, std::min(kBatch, tids.size() - done));
    if (in_heap_order(batch)) {
      find_nearby(batch, found + done);
    } else {
      note_scattered(batch.size());
      find_scattered(batch, found + done);
    }
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(found);
  return std::accumulate(bytes, bytes + tids.size(), 0U);
}

void Reader::note_scattered(std::size_t lookups) {
  lookups_until_huge_pages_ -= static_cast<std::int64_t>(lookups);
  if (lookups_until_huge_pages_ > 0) return;
  lookups_until_huge_pages_ = INT64_MAX;
  Arena& arena = *reinterpret_cast<Arena*>(arena_);
  if (arena.bytes_used() < kLargeTree) return;
  for (const MutableBytes part : arena.used_parts()) use_huge_pages(part);
}

void Reader::find_nearby(std::span<const Tid> tids, bool* found) {
  for (std::size_t done = 0; done < tids.size();) {
    if (tids[done].block != block_) move_to(tids[done].block);
    done += find_in_block(tids.subspan(done), offsets_, found + done);
  }
}

// Looks up the batch in stages: leaves, then slots, then bitmaps. Each loop prefetches what the
// next one reads, so the cache misses overlap. The inner nodes are few and stay in the cache, so
// they need no stage of their own.
void Reader::find_scattered(std::span<const Tid> tids, bool* found) {
  constexpr std::uint32_t kBlocksPerTwig = kFanout * kFanout;
  std::array<Slot, kBatch> slots;
  if (!std::exchange(knows_twigs_, true)) {
    for (std::uint32_t i = 0; i < twigs_.size(); ++i)
      twigs_[i] = node_of(arena_, root_, {i * kBlocksPerTwig}, 1);
  }
  std::byte* const arena = arena_;  // which the stores to `found` could otherwise change
  BlockNumber highest = highest_;
  for (std::size_t i = 0; i < tids.size(); ++i) {
    const BlockNumber block = tids[i].block;
    const std::uint32_t number = block.value / kBlocksPerTwig;
    const NodeRef twig = number < twigs_.size() ? twigs_[number] : node_of(arena, root_, block, 1);
    const NodeRef leaf{twig.find(arena, key_at(block.value, 1))};
    leaf.visit(arena, [&](const auto& node) { node.prefetch(key_at(block.value, 0)); });
    slots[i] = leaf.slot;
    highest.value = std::max(highest.value, tids[i].block.value);
  }
  highest_ = highest;

  std::array<std::uint32_t, kBatch> with_bitmap;
  std::size_t bitmap_count = 0;
  for (std::uint32_t i = 0; i < tids.size(); ++i) {
    slots[i] = NodeRef{slots[i]}.find(arena, key_at(tids[i].block.value, 0));
    found[i] = embedded_contains(slots[i], tids[i].offset);  // redone below for a bitmap
    with_bitmap[bitmap_count] = i;
    bitmap_count += static_cast<std::size_t>(is_bitmap(slots[i]));
  }

  const std::span pending(with_bitmap.data(), bitmap_count);
  for (const std::uint32_t i : pending) {
    const Word* bitmap = bitmap_at(arena, slots[i]);
    __builtin_prefetch(bitmap);
    __builtin_prefetch(bitmap + (tids[i].offset + kBitmapShift) / kWordBits);
  }
  for (const std::uint32_t i : pending)
    found[i] = bitmap_contains(bitmap_at(arena, slots[i]), tids[i].offset);
}

OffsetSet Reader::offsets(BlockNumber block) {
  move_to(block);
  return offsets_;
}

std::optional<BlockNumber> Reader::next_block(BlockNumber from) {
  return first_block(arena_, root_, kLevels - 1, from.value);
}

}  // namespace pgpvac::tidset
