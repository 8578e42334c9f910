// What one process does between two pages: it looks for a request to stop, moves the progress
// display, and sleeps when the cost budget says so. The server does this in vacuum_delay_point().
#pragma once

#include <functional>

#include "workers/pace.hpp"
#include "workers/progress.hpp"
#include "workers/requests.hpp"
#include "workers/throttle.hpp"

namespace pgpvac::workers {

// vacuum_cost_page_miss and vacuum_cost_page_dirty.
struct PageCosts {
  unsigned read = 0;
  unsigned write = 0;

  // Nothing is faster than the cost delay allows.
  Pace pace_under(const Throttle& throttle) const {
    return {throttle.seconds_for(read), throttle.seconds_for(write)};
  }
};

// In the failsafe nothing sleeps, and indexes are left for a later run. Only a vacuum has one.
enum class Failsafe { never, on_request, on };

class Pacer {
 public:
  // This one never sleeps, and shows no progress.
  explicit Pacer(const Requests& requests) : requests_(requests) {}
  // `on_poll` is for what must not wait while this process is busy or asleep.
  Pacer(const Requests& requests, ProgressCounters& progress, Throttle& throttle, PageCosts costs,
        std::function<void()> on_poll = {})
      : requests_(requests),
        progress_(&progress),
        throttle_(throttle.is_on() ? &throttle : nullptr),
        costs_(costs),
        on_poll_(std::move(on_poll)) {}

  // Call it every few hundred pages. Returns whether the run is to stop.
  bool poll() const;
  // The same answer, cheap enough for every page, as it does not look at the time limit.
  bool stopping() const { return is_paused_ || (obeys_stops_ && requests_.stopping()); }
  // For work that must be finished. A request to stop then only ends the sleeping.
  void ignore_stops() { obeys_stops_ = false; }

  // Does `work` as if the run were asked to stop once it has `seconds_left`, or fewer. That is how
  // a phase is made to share its time. Returns this process's effort, if the run has a time limit.
  Effort work_until(double seconds_left, const std::function<void()>& work);

  const Requests& requests() const { return requests_; }

  void set_failsafe(Failsafe failsafe) { failsafe_ = failsafe; }
  bool in_failsafe() const {
    return failsafe_ == Failsafe::on ||
           (failsafe_ == Failsafe::on_request && requests_.in_failsafe());
  }

  void advance(std::uint64_t pages) const {
    if (progress_ != nullptr) progress_->advance(pages);
  }

  // Both may sleep.
  void charge_read() const {
    ++effort_.reads;
    charge(costs_.read);
  }
  template <typename Write>
  void charge_writes(std::size_t pages, Write write) const {
    const double start = pause_at_ ? requests_.seconds_passed() : 0;
    write();
    charge(costs_.write * static_cast<unsigned>(pages));
    effort_.writes += static_cast<double>(pages);
    if (pause_at_) effort_.seconds_writing += requests_.seconds_passed() - start;
  }
  void charge_writes(std::size_t pages) const {
    charge_writes(pages, [] {});
  }

 private:
  void charge(unsigned cost) const {
    if (throttle_ != nullptr && !in_failsafe() && throttle_->charge(cost)) sleep();
  }
  void sleep() const;

  const Requests& requests_;
  ProgressCounters* progress_ = nullptr;
  Throttle* throttle_ = nullptr;
  PageCosts costs_;
  std::function<void()> on_poll_;
  Failsafe failsafe_ = Failsafe::never;
  bool obeys_stops_ = true;
  std::optional<double> pause_at_;  // in seconds that are left; set inside work_until()
  mutable bool is_paused_ = false;
  mutable Effort effort_;
};

}  // namespace pgpvac::workers
