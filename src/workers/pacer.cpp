#include "workers/pacer.hpp"

namespace pgpvac::workers {

bool Pacer::poll() const {
  if (on_poll_) on_poll_();
  return requests_.poll() && obeys_stops_;
}

void Pacer::sleep() const {
  throttle_->pay([this] { return !poll() && !requests_.stopping() && !in_failsafe(); });
}

}  // namespace pgpvac::workers
