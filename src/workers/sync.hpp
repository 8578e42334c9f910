// Waiting between processes. All of these live in shared memory and start out as zero bytes.
//
// A worker that dies while it holds one of them leaves the others waiting. That needs no remedy
// here, because the pool then kills them all.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace pgpvac::workers {

// Wakes processes that wait for some condition over other shared variables.
class Event {
 public:
  // Call it after changing those variables.
  void notify_all();

  template <typename Condition>
  void wait_until(Condition holds) {
    while (true) {
      const std::uint32_t seen = generation_.load();
      if (holds()) return;
      wait_for_change(seen);
    }
  }

 private:
  void wait_for_change(std::uint32_t seen);

  std::atomic<std::uint32_t> generation_;
  std::atomic<std::uint32_t> sleepers_;
};

// Lock it with std::scoped_lock. A std::mutex would not do, as it cannot wake another process.
class Mutex {
 public:
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (!try_lock()) released_.wait_until([this] { return try_lock(); });
  }
  void unlock() {
    held_.store(false);
    released_.notify_all();
  }

 private:
  std::atomic<bool> held_;
  Event released_;
};

class Barrier {
 public:
  // Returns once `parties` have arrived. The last one runs `alone` while the others wait.
  template <typename Step>
  void meet(unsigned parties, Step alone) {
    const std::uint32_t round = round_.load();
    if (arrived_.fetch_add(1) + 1 < parties) {
      opened_.wait_until([&] { return round_.load() != round; });
      return;
    }
    alone();
    arrived_.store(0);
    round_.fetch_add(1);
    opened_.notify_all();
  }

 private:
  std::atomic<std::uint32_t> arrived_;
  std::atomic<std::uint32_t> round_;
  Event opened_;
};

// Raises a shared maximum.
template <typename T>
void raise_to(std::atomic<T>& most, T value) {
  T seen = most.load();
  while (seen < value && !most.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace pgpvac::workers
