#include "workers/pacer.hpp"

namespace pgpvac::workers {

bool Pacer::poll() const {
  if (on_poll_) on_poll_();
  if (pause_at_ && requests_.seconds_left() <= *pause_at_) is_paused_ = true;
  return (requests_.poll() && obeys_stops_) || is_paused_;
}

Effort Pacer::work_until(double seconds_left, const std::function<void()>& work) {
  if (!requests_.has_time_limit()) {
    work();
    return {};
  }
  effort_ = {.seconds = -requests_.seconds_passed()};
  pause_at_ = seconds_left;
  work();
  pause_at_.reset();
  is_paused_ = false;
  effort_.seconds += requests_.seconds_passed();
  return effort_;
}

void Pacer::sleep() const {
  throttle_->pay([this] { return !poll() && !requests_.stopping() && !in_failsafe(); });
}

}  // namespace pgpvac::workers
