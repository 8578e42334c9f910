// What the user asks of a run while it goes on: to stop, or to turn the failsafe on.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <optional>

#include "workers/shared.hpp"

namespace pgpvac::workers {

// Thrown out of a long step that has changed nothing, when the run is asked to stop.
struct Stopped : std::exception {};

// One lives at a time. Make it before forking; a request to any process then reaches all.
class Requests {
 public:
  using Clock = std::chrono::steady_clock;

  // The run asks itself to stop early enough to end within `time_limit`.
  explicit Requests(std::optional<std::chrono::milliseconds> time_limit);
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests();

  // Safe in a signal handler. One that comes before the run applies to it.
  static void stop() noexcept;
  static void failsafe() noexcept;

  bool stopping() const { return flags_->stop.load(std::memory_order_relaxed); }
  bool in_failsafe() const { return flags_->failsafe.load(std::memory_order_relaxed); }
  // Turns a time limit that is up into a stop, and returns stopping().
  bool poll() const;
  // Whether work of that length would end within the time limit.
  bool has_time_for(std::chrono::duration<double> work) const {
    return !deadline_ || Clock::now() + work <= *deadline_;
  }
  void throw_if_stopping() const {
    if (poll()) throw Stopped();
  }

 private:
  struct Flags {
    std::atomic<bool> stop;
    std::atomic<bool> failsafe;
  };

  static Flags early_flags;
  static std::atomic<Flags*> current_flags;

  Shared<Flags> flags_;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace pgpvac::workers
