// Cost-based delay from one budget. Work buys time on one shared clock, and a worker sleeps until
// its purchase ends, so the delay depends on the work alone and not on who does it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "workers/shared.hpp"

namespace pgpvac::workers {

// Make it before forking.
class Throttle {
 public:
  // `delay_ms` for each `limit` of cost; zero turns it off.
  Throttle(double delay_ms, unsigned limit);

  // Returns whether it is time to call pay().
  bool charge(unsigned cost) { return nanoseconds_per_cost_ > 0 && (balance_ += cost) >= limit_; }
  // Sleeps this worker's balance off, for as long as `keep_waiting` says so.
  void pay(const std::function<bool()>& keep_waiting);

  double seconds_delayed() const { return static_cast<double>(clock_->delayed) / 1e9; }

 private:
  struct SharedClock {
    std::atomic<std::int64_t> sold_until;
    std::atomic<std::int64_t> delayed;
  };

  double nanoseconds_per_cost_;
  unsigned limit_;
  unsigned balance_ = 0;
  Shared<SharedClock> clock_;
};

}  // namespace pgpvac::workers
