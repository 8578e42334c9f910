// Cost-based delay from one budget for all workers. Each unit of cost takes a fixed time on one
// shared clock. A worker books the time for its work at the clock's end, and sleeps until that time
// is over. So the delay depends on the work alone, and not on how many workers share it.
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

  bool is_on() const { return nanoseconds_per_cost_ > 0; }

  double seconds_for(unsigned cost) const { return cost * nanoseconds_per_cost_ / 1e9; }

  // Returns whether it is time to call pay().
  bool charge(unsigned cost) { return is_on() && (balance_ += cost) >= limit_; }
  // Sleeps this worker's balance off, for as long as `keep_waiting` says so.
  void pay(const std::function<bool()>& keep_waiting);

  double seconds_delayed() const { return static_cast<double>(clock_->delayed) / 1e9; }

 private:
  struct SharedClock {
    std::atomic<std::int64_t> booked_until;
    std::atomic<std::int64_t> delayed;
  };

  double nanoseconds_per_cost_;
  unsigned limit_;
  unsigned balance_ = 0;
  Shared<SharedClock> clock_;
};

}  // namespace pgpvac::workers
