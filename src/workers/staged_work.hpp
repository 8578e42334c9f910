// Work that all workers share, although its result must come out in one order, as when rows are
// packed into new pages.
//
// The work is cut into tasks. A worker takes each of its tasks through four stages, of which the
// two short ones run for one task at a time:
//
//   worker 1   claim  gather ........ place  emit ..........  claim  gather ...
//   worker 2          claim  gather .......  place  emit ..........  claim ...
//
// So the result depends neither on the number of workers nor on timing.
#pragma once

#include <atomic>
#include <cstdint>

#include "workers/sync.hpp"

namespace pgpvac::workers {

// Each worker has its own object, which holds the task at hand. What the tasks have in common lies
// in shared memory, and only claim() and place() may touch it. The two can run at the same time
// for different tasks, so they must not change the same fields.
class StagedWork {
 public:
  virtual ~StagedWork() = default;

  // Takes the next task, or returns false if there is none. One worker is in here at a time.
  virtual bool claim() = 0;
  // Reads the task's input.
  virtual void gather() {}
  // Decides where the task's output goes. It runs after place() of every earlier task.
  virtual void place() {}
  // Writes the task's output.
  virtual void emit() {}
};

// Keeps the order among the tasks of one piece of work. It lives in shared memory, and starts out
// as zero bytes.
class Turns {
 public:
  // Takes one task through its stages. Returns false if none is left, or if the work is abandoned.
  // An exception from any stage abandons it.
  bool run_task(StagedWork& work);

  // Lets every worker that waits for its turn go.
  void abandon();
  // Whether every task has been claimed. Some may still be under way.
  bool is_exhausted() const { return exhausted_; }

 private:
  bool run_stages(StagedWork& work);

  Mutex claiming_;
  std::uint64_t claimed_;
  std::atomic<std::uint64_t> placed_;
  std::atomic<bool> exhausted_;
  std::atomic<bool> abandoned_;
  Event turn_passed_;
};

}  // namespace pgpvac::workers
