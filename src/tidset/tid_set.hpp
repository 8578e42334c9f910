// The dead TIDs of one table: an adaptive radix tree from block number to offset bitmap, in
// memory that all workers share. It is built in parallel, and then only read.
#pragma once

#include <optional>
#include <span>

#include "base/bytes.hpp"
#include "format/offset_set.hpp"

namespace pgpvac::tidset {

// A handle, cheap to copy. All state is in `memory`, whose size is the hard limit: from 64 kB to
// 32 GB, aligned to 64 bytes. Only as much of it is touched as the tree needs.
class TidSet {
 public:
  explicit TidSet(MutableBytes memory);

  // Makes it empty, in constant time. Needed before the first use, and not while others use it.
  void clear();

  // These hold once every builder has flushed.
  std::uint64_t tid_count() const;
  std::uint64_t block_count() const;
  std::uint64_t bytes_used() const;
};

// One worker's way in. Workers add different blocks, each worker mostly in rising order.
class Builder {
 public:
  explicit Builder(TidSet set);

  // False if the memory is used up; the block is then not added. However many builders race, at
  // least one add succeeds after a clear(). `offsets` is not empty, and no block is added twice.
  [[nodiscard]] bool add(BlockNumber block, const OffsetSet& offsets);
  // Publishes what add() has accepted. It cannot fail, and afterwards the set may be cleared.
  void flush();
};

// One worker's view of a finished set. Make a new one after the set changes.
class Reader {
 public:
  explicit Reader(TidSet set);

  // Any TID may be asked about, also an impossible one.
  bool contains(Tid tid);
  // Sets found[i] to whether tids[i] is in the set, and returns how many are. For TIDs in no
  // order this is much faster than contains(), because their cache misses overlap.
  std::size_t find(std::span<const Tid> tids, bool* found);

  // Empty if the block is not in the set.
  OffsetSet offsets(BlockNumber block);
  // The first block of the set at or after `from`.
  std::optional<BlockNumber> next_block(BlockNumber from);
};

}  // namespace pgpvac::tidset
