#include "workers/sync.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace pgpvac::workers {
namespace {

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

// std::atomic::wait will not do: its futexes are private to one process.
void Event::notify_all() {
  generation_.fetch_add(1);
  if (sleepers_.load() != 0)
    ::syscall(SYS_futex, &generation_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void Event::wait_for_change(std::uint32_t seen) {
  // Most waits are shorter than a trip through the scheduler.
  constexpr int kSpins = 200;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (generation_.load(std::memory_order_relaxed) != seen) return;
    relax();
  }
  sleepers_.fetch_add(1);
  ::syscall(SYS_futex, &generation_, FUTEX_WAIT, seen, nullptr, nullptr, 0);
  sleepers_.fetch_sub(1);
}

}  // namespace pgpvac::workers
