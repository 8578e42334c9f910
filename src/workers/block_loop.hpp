// The one parallel loop over blocks. The blocks of all the forks in a pass are numbered through, so
// that one cursor both splits a large fork among the workers and spreads many small ones.
#pragma once

#include <algorithm>
#include <vector>

#include "format/types.hpp"
#include "workers/chunk_cursor.hpp"

namespace pgpvac::workers {

// Forks are known by the order in which they were added, from zero.
class BlockNumbering {
 public:
  BlockNumbering() = default;
  explicit BlockNumbering(BlockNumber end_of_only_fork) { add_fork(end_of_only_fork); }

  void add_fork(BlockNumber end) { ends_.push_back(size() + end.value); }

  std::uint64_t size() const { return first_of(ends_.size()); }
  // The number of the fork's block zero.
  std::uint64_t first_of(std::size_t fork) const { return fork == 0 ? 0 : ends_[fork - 1]; }
  std::size_t fork_of(std::uint64_t number) const {
    return std::ranges::upper_bound(ends_, number) - ends_.begin();
  }

 private:
  std::vector<std::uint64_t> ends_;
};

// One worker's part in the loop. The cursor must have been reset to the numbering's size.
class BlockLoop {
 public:
  BlockLoop(ChunkCursor& cursor, const BlockNumbering& forks) : cursor_(cursor), forks_(forks) {}

  const BlockNumbering& forks() const { return forks_; }

  // Claims blocks until none is left, and then returns true. Calls `visit(fork, range)` for each
  // part of a claim that lies in one fork. To end the loop early, `visit` moves the range's start
  // past the blocks that it has done and returns false. The next call goes on from there.
  template <typename Visit>
  bool run(Visit visit) {
    while (!claim_.empty() || !(claim_ = cursor_.claim()).empty()) {
      const std::size_t fork = forks_.fork_of(claim_.first);
      const std::uint64_t zero = forks_.first_of(fork);
      const std::uint64_t end = std::min(claim_.end, forks_.first_of(fork + 1));
      BlockRange range{{static_cast<std::uint32_t>(claim_.first - zero)},
                       {static_cast<std::uint32_t>(end - zero)}};
      const bool goes_on = visit(fork, range);
      claim_.first = goes_on ? end : zero + range.first.value;
      if (!goes_on) return false;
    }
    return true;
  }

  // For after the cursor was moved.
  void drop_claim() { claim_ = {}; }

 private:
  ChunkCursor& cursor_;
  const BlockNumbering& forks_;
  Chunk claim_;  // what is left of it
};

}  // namespace pgpvac::workers
