#include "workers/requests.hpp"

#include <algorithm>
#include <limits>

namespace pgpvac::workers {

Requests::Flags Requests::early_flags;
std::atomic<Requests::Flags*> Requests::current_flags{&early_flags};

Requests::Requests(std::optional<std::chrono::milliseconds> time_limit) {
  using std::chrono::milliseconds;
  constexpr milliseconds kTimeToStop{2000};
  if (time_limit) deadline_ = start_ + *time_limit - std::min(kTimeToStop, *time_limit / 10);
  current_flags = &*flags_;
  if (early_flags.stop.exchange(0) != 0) stop();
  if (early_flags.failsafe.exchange(false)) failsafe();
}

Requests::~Requests() {
  current_flags = &early_flags;
}

void Requests::stop() noexcept {
  current_flags.load()->stop |= kAsked;
}

void Requests::failsafe() noexcept {
  current_flags.load()->failsafe = true;
}

bool Requests::poll() const {
  if (!deadline_) return stopping();
  if (const double left = seconds_left(); left <= flags_->attempt_leaves)
    flags_->stop |= left <= 0 ? kTimeIsUp : kAttemptIsOver;
  return stopping();
}

double Requests::seconds_left() const {
  return deadline_ ? std::chrono::duration<double>(*deadline_ - Clock::now()).count()
                   : std::numeric_limits<double>::infinity();
}

Requests::Attempt::Attempt(const Requests& requests, double seconds) : requests_(requests) {
  if (requests.has_time_limit())
    requests.flags_->attempt_leaves = std::max(0.0, requests.seconds_left() - seconds);
}

Requests::Attempt::~Attempt() {
  requests_.flags_->attempt_leaves = 0;
  requests_.flags_->stop &= ~kAttemptIsOver;
}

}  // namespace pgpvac::workers
