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

  bool stopping() const { return flags_->stop.load(std::memory_order_relaxed) != 0; }
  // Whether the time limit has stopped the run, and nothing else has.
  bool is_out_of_time() const { return flags_->stop == kTimeIsUp; }
  bool in_failsafe() const { return flags_->failsafe.load(std::memory_order_relaxed); }
  // Turns a time limit that is up into a stop, and returns stopping().
  bool poll() const;
  bool has_time_limit() const { return deadline_.has_value(); }
  // Until the time limit stops the run. Infinite without one.
  double seconds_left() const;
  double seconds_passed() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  void throw_if_stopping() const {
    if (poll()) throw Stopped();
  }

  // While it lives, all processes are also asked to stop once `seconds` have passed, or after
  // end(). The run itself goes on afterwards. It is for the leader, while no worker is running.
  class Attempt {
   public:
    Attempt(const Requests& requests, double seconds);
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt();

    void end() const { requests_.flags_->stop |= kAttemptIsOver; }

   private:
    const Requests& requests_;
  };

 private:
  // The reasons to stop.
  static constexpr unsigned kAsked = 1;
  static constexpr unsigned kTimeIsUp = 2;
  static constexpr unsigned kAttemptIsOver = 4;

  struct Flags {
    std::atomic<unsigned> stop;
    std::atomic<bool> failsafe;
    std::atomic<double> attempt_leaves;  // the seconds that are left when an attempt ends
  };

  static Flags early_flags;
  static std::atomic<Flags*> current_flags;

  Shared<Flags> flags_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> deadline_;
};

}  // namespace pgpvac::workers
