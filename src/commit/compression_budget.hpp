// Decides, while a run goes on, whether compressing its page images pays.
//
// Compression takes the processor's time and saves the storage's. A writer waits for its WAL only
// when the storage has fallen behind, so those waits earn it the time to compress. On slow storage
// that is enough for every image, and on storage that keeps up, for next to none.
#pragma once

#include <algorithm>
#include <chrono>

namespace pgpvac::commit {

class CompressionBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  // A compressed image also takes less time to sum and to write, which spend() is not told of.
  static constexpr int kEarnedPerWait = 4;
  // One long stall must not pay for the rest of the run.
  static constexpr Duration kMostSaved = std::chrono::milliseconds(250);

  void add_wait(Duration waited) {
    saved_ = std::min(saved_ + kEarnedPerWait * waited, kMostSaved);
  }
  bool allows_compression() const { return saved_ > Duration::zero(); }
  void spend(Duration compressed) { saved_ -= compressed; }

 private:
  Duration saved_{};
};

}  // namespace pgpvac::commit
