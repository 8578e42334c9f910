// Forked workers under a leader that only watches.
#pragma once

#include <functional>

#include "base/error.hpp"

namespace pgpvac::workers {

// A worker ended by a signal, and so could not say why.
class WorkerDied : public Error {
 public:
  using Error::Error;
};

// Runs `work(rank)` in `count` processes, and `tick` in this one about ten times a second.
// When a worker throws or dies, the others are killed and the cause is thrown here. No worker
// outlives this call, or this process.
void run_pool(unsigned count, const std::function<void(unsigned rank)>& work,
              const std::function<void()>& tick = {});

// The CPUs that this process may use, under its affinity mask and its cgroup's quota.
unsigned usable_cpus();

// Names the file behind this process's mapped reads, for the message should one of them fault.
void note_mapped_file(std::string_view path);

}  // namespace pgpvac::workers
