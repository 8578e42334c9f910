// Deals out a range of work to whichever worker asks next.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace pgpvac::workers {

struct Chunk {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  bool empty() const { return first >= end; }
};

// Lives in shared memory. Claims shrink toward the end, so that all workers finish together.
class ChunkCursor {
 public:
  // Only while no worker claims.
  void reset(std::uint64_t end, std::uint64_t largest_claim, unsigned workers) {
    next_.store(0);
    end_ = end;
    largest_ = largest_claim;
    workers_ = workers;
  }

  // Likewise.
  void move_to(std::uint64_t position) { next_.store(position); }

  std::uint64_t position() const { return next_.load(); }

  // Empty once all is dealt out.
  Chunk claim() {
    constexpr std::uint64_t kGrain = 32;
    std::uint64_t first = next_.load();
    while (first < end_) {
      const std::uint64_t share = (end_ - first) / (std::uint64_t{2} * workers_) / kGrain * kGrain;
      const std::uint64_t end = std::min(end_, first + std::min(std::max(share, kGrain), largest_));
      if (next_.compare_exchange_weak(first, end)) return {first, end};
    }
    return {};
  }

  // For a cursor whose largest claim is one, which deals out whole things such as indexes. Calls
  // `visit` with the number of each one that this worker gets, until that returns false.
  template <typename Visit>
  void for_each_claimed(Visit visit) {
    for (Chunk chunk = claim(); !chunk.empty() && visit(chunk.first);) chunk = claim();
  }

 private:
  std::atomic<std::uint64_t> next_;
  std::uint64_t end_;
  std::uint64_t largest_;
  unsigned workers_;
};

}  // namespace pgpvac::workers
