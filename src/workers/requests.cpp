#include "workers/requests.hpp"

#include <algorithm>

namespace pgpvac::workers {

Requests::Flags Requests::early_flags;
std::atomic<Requests::Flags*> Requests::current_flags{&early_flags};

Requests::Requests(std::optional<std::chrono::milliseconds> time_limit) {
  using std::chrono::milliseconds;
  constexpr milliseconds kTimeToStop{2000};
  if (time_limit) deadline_ = Clock::now() + *time_limit - std::min(kTimeToStop, *time_limit / 10);
  current_flags = &*flags_;
  if (early_flags.stop.exchange(false)) stop();
  if (early_flags.failsafe.exchange(false)) failsafe();
}

Requests::~Requests() {
  current_flags = &early_flags;
}

void Requests::stop() noexcept {
  current_flags.load()->stop = true;
}

void Requests::failsafe() noexcept {
  current_flags.load()->failsafe = true;
}

bool Requests::poll() const {
  if (deadline_ && Clock::now() >= *deadline_) stop();
  return stopping();
}

}  // namespace pgpvac::workers
