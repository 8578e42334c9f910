#include "workers/throttle.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace pgpvac::workers {
namespace {

std::int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Throttle::Throttle(double delay_ms, unsigned limit)
    : nanoseconds_per_cost_(delay_ms * 1e6 / std::max(limit, 1U)), limit_(limit) {}

void Throttle::pay(const std::function<bool()>& keep_waiting) {
  const auto price = static_cast<std::int64_t>(std::exchange(balance_, 0) * nanoseconds_per_cost_);
  std::int64_t booked = clock_->booked_until;
  std::int64_t until = 0;
  do {
    until = std::max(booked, now()) + price;
  } while (!clock_->booked_until.compare_exchange_weak(booked, until));

  constexpr std::int64_t kLongestNap = 20'000'000;
  std::int64_t left = until - now();
  for (; left > 0 && keep_waiting(); left = until - now()) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestNap)));
  }
  clock_->delayed += price - std::clamp<std::int64_t>(left, 0, price);
}

}  // namespace pgpvac::workers
