// Forked workers under a leader that only watches.
#pragma once

#include <functional>
#include <memory>

#include "base/error.hpp"

namespace pgpvac::workers {

// A worker ended by a signal, and so could not say why.
class WorkerDied : public Error {
 public:
  using Error::Error;
};

// Workers that are forked at once and then wait, so that a run is sure of its processes before it
// writes anything. No worker outlives the pool, or this process.
class Pool {
 public:
  // `rank` counts from zero, and `size` is the number of workers that could be forked.
  using Work = std::function<void(unsigned rank, unsigned size)>;

  // Forks `wanted` workers, or as many as the limits allow. An Error if that is none.
  Pool(unsigned wanted, const Work& work);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  unsigned size() const;
  // Lets them work, once, and calls `tick` about ten times a second until all have ended. When a
  // worker throws or dies, the others are killed and the cause is thrown here.
  // Between the ticks it calls `chore` again and again: at once if that has found work, and else
  // after a millisecond. Neither may wait for a worker, whose death they would not see.
  void run(const std::function<void()>& tick = {}, const std::function<bool()>& chore = {});

 private:
  class Children;
  std::unique_ptr<Children> children_;
};

// Forks a Pool of up to `count` workers, and runs it. Under a limit on processes some ranks are
// missing, so the workers must claim their work rather than be dealt it by rank.
void run_pool(unsigned count, const std::function<void(unsigned rank)>& work,
              const std::function<void()>& tick = {});

// The CPUs that this process may use, under its affinity mask and its cgroup's quota.
unsigned usable_cpus();

// Whether this process was forked by a Pool.
bool is_worker();

// Names the file behind this process's mapped reads, for the message should one of them fault.
void note_mapped_file(std::string_view path);

}  // namespace pgpvac::workers
