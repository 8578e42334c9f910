#include "workers/staged_work.hpp"

#include <mutex>

namespace pgpvac::workers {

bool Turns::run_task(StagedWork& work) {
  try {
    return run_stages(work);
  } catch (...) {
    abandon();
    throw;
  }
}

bool Turns::run_stages(StagedWork& work) {
  std::uint64_t turn = 0;
  {
    const std::scoped_lock lock(claiming_);
    if (exhausted_ || abandoned_) return false;
    try {
      exhausted_ = !work.claim();
    } catch (...) {
      abandon();  // before the lock is released, as the shared fields may be half changed
      throw;
    }
    if (exhausted_) return false;
    turn = claimed_++;
  }
  work.gather();
  turn_passed_.wait_until([&] { return placed_ == turn || abandoned_; });
  if (abandoned_) return false;
  work.place();
  ++placed_;
  turn_passed_.notify_all();
  work.emit();
  return true;
}

void Turns::abandon() {
  abandoned_ = true;
  turn_passed_.notify_all();
}

}  // namespace pgpvac::workers
