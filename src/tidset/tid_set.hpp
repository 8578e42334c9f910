// The dead TIDs of one table: an adaptive radix tree from block number to offset bitmap, in
// memory that all workers share. It is built in parallel, and then only read.
// docs/tid-tree.md argues its invariants.
#pragma once

#include <new>
#include <optional>
#include <span>

#include "base/bytes.hpp"
#include "format/offset_set.hpp"
#include "tidset/arena.hpp"

namespace pgpvac::tidset {

// A handle, cheap to copy. All state is in `memory`, whose size is the hard limit: from 64 kB to
// 32 GB, aligned to 64 bytes. Only as much of it is touched as the tree needs.
class TidSet {
 public:
  explicit TidSet(MutableBytes memory) : memory_(memory) {}

  // Makes it empty, in constant time. Needed before the first use, and not while others use it.
  void clear() { new (memory_.data()) Arena(memory_.size()); }

  // These hold once every builder has flushed.
  std::uint64_t tid_count() const { return arena()->tid_count(); }
  std::uint64_t block_count() const { return arena()->block_count(); }
  std::uint64_t bytes_used() const { return arena()->bytes_used(); }
  // The time that builders spent waiting for each other, in sum.
  double seconds_waited() const { return arena()->seconds_waited(); }

 private:
  friend class Builder;
  friend class Reader;

  Arena* arena() const { return reinterpret_cast<Arena*>(memory_.data()); }

  MutableBytes memory_;
};

// One worker's way in. Workers add different blocks, each worker mostly in rising order.
class Builder {
 public:
  explicit Builder(TidSet set) : arena_(set.arena()) {}

  // False if the memory is used up; the block is then not added. However many builders race, at
  // least one add succeeds after a clear(). `offsets` is not empty, and no block is added twice.
  [[nodiscard]] bool add(BlockNumber block, const OffsetSet& offsets);
  // Publishes what add() has accepted. It cannot fail, and afterwards the set may be cleared.
  void flush();

 private:
  bool reserve(std::uint64_t bytes);
  void publish();

  Arena* arena_;
  std::uint64_t reserved_bytes_ = 0;  // always enough to publish what is gathered

  // What is gathered for one leaf. Until it is published, slots refer to `bitmaps_`.
  std::uint32_t group_ = 0;
  unsigned block_count_ = 0;
  unsigned word_count_ = 0;
  std::uint64_t tid_count_ = 0;
  std::array<Entry, kFanout> blocks_{};
  std::array<Word, std::size_t{kFanout} * kMostBitmapWords> bitmaps_{};
};

// One worker's view of a finished set. Make a new one after the set changes.
class Reader {
 public:
  explicit Reader(TidSet set);

  // Any TID may be asked about, also an impossible one.
  bool contains(Tid tid) {
    if (tid.block != block_) [[unlikely]]
      move_to(tid.block);
    return offsets_.contains(tid.offset);
  }
  // Sets found[i] to whether tids[i] is in the set, and returns how many are. For TIDs in no
  // order this is much faster than contains(), because their cache misses overlap.
  std::size_t find(std::span<const Tid> tids, bool* found);

  // The highest block that has been asked about, or zero.
  BlockNumber highest_asked() const { return highest_; }

  // Empty if the block is not in the set.
  OffsetSet offsets(BlockNumber block);
  // The first block of the set at or after `from`.
  std::optional<BlockNumber> next_block(BlockNumber from);

 private:
  void move_to(BlockNumber block);
  void find_nearby(std::span<const Tid> tids, bool* found);
  void find_scattered(std::span<const Tid> tids, bool* found);
  void note_scattered(std::size_t lookups);

  std::byte* arena_;
  std::int64_t lookups_until_huge_pages_;
  NodeRef root_;
  BlockNumber highest_;

  // The block last asked about.
  BlockNumber block_ = kNoBlock;
  NodeRef leaf_;
  OffsetSet offsets_;
};

}  // namespace pgpvac::tidset
