// The dead TIDs of one table, which the server keeps in a TidStore. The set is an adaptive radix
// tree from block number to offset numbers, in memory that all workers share.
//
// It is used in two phases that never overlap. During the heap scan, each worker adds blocks
// through its own Builder. Once all builders have flushed, each worker looks up TIDs through its
// own Reader, without a lock. docs/tid-tree.md describes the layout and the invariants.
#pragma once

#include <new>
#include <optional>
#include <span>

#include "base/bytes.hpp"
#include "format/offset_set.hpp"
#include "tidset/arena.hpp"

namespace pgpvac::tidset {

// A handle to a set, which is cheap to copy because all state is in `memory`. That must be aligned
// to 64 bytes, and its size, from 64 kB to 32 GB, is the limit that the set never exceeds. Only as
// much of it is touched as the tree needs.
class TidSet {
 public:
  explicit TidSet(MutableBytes memory) : memory_(memory) {}

  // Makes the set empty, in constant time. It must be called before the first use, and never while
  // a builder or a reader is at work.
  void clear() { new (memory_.data()) Arena(memory_.size()); }

  // The counts are only complete once every builder has flushed.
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

// Adds blocks to a set, for one worker. It gathers the blocks of one leaf in private memory, and
// publishes them together when a block of another leaf arrives. So any order works, but rising
// order takes the tree's lock least often.
class Builder {
 public:
  explicit Builder(TidSet set) : arena_(set.arena()) {}

  // Returns false, and does not add the block, if the memory is used up. However many builders
  // race, at least one add() succeeds after a clear(), so a vacuum always makes progress. `offsets`
  // must not be empty, and no block may be added twice, by this builder or another.
  [[nodiscard]] bool add(BlockNumber block, const OffsetSet& offsets);
  // Publishes what add() has accepted. It cannot fail, and afterwards the set may be cleared.
  void flush();

 private:
  bool reserve(std::uint64_t bytes);
  void publish();

  Arena* arena_;
  std::uint64_t reserved_bytes_ = 0;  // always enough to publish what is gathered

  // What has been gathered for one leaf. Until it is published, the slots in `blocks_` give
  // positions in `bitmaps_` instead of the arena.
  std::uint32_t group_ = 0;  // the leaf's number: its blocks' numbers divided by kFanout
  unsigned block_count_ = 0;
  unsigned word_count_ = 0;
  std::uint64_t tid_count_ = 0;
  std::array<Entry, kFanout> blocks_{};
  std::array<Word, std::size_t{kFanout} * kMaxBitmapWords> bitmaps_{};
};

// Looks up TIDs in a finished set, for one worker. It caches its place in the tree, so a new Reader
// is needed after the set changes.
class Reader {
 public:
  explicit Reader(TidSet set);

  // TIDs come from index pages, which may be damaged. An impossible TID is simply not in the set.
  bool contains(Tid tid) {
    if (tid.block != block_) [[unlikely]]
      move_to(tid.block);
    return offsets_.contains(tid.offset);
  }
  // Sets found[i] to whether tids[i] is in the set, and returns how many are. For TIDs in no
  // order this is much faster than contains(), because their cache misses overlap.
  std::size_t find(std::span<const Tid> tids, bool* found);

  // The highest block that has been asked about, or zero. After an index sweep, it shows whether an
  // entry points past the end of the table.
  BlockNumber highest_asked() const { return highest_; }

  // The dead offsets of a block. They are empty if the block is not in the set.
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

  // The nodes just above the leaves, for the first 128 GB of the table. They spare a scattered
  // lookup two levels.
  std::array<NodeRef, kFanout> twigs_;
  bool knows_twigs_ = false;

  // The block last asked about, with its leaf and its unpacked offsets.
  BlockNumber block_ = kNoBlock;
  NodeRef leaf_;
  OffsetSet offsets_;
};

}  // namespace pgpvac::tidset
