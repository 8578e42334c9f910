#include "workers/runtime.hpp"

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace pgpvac::workers {

void Allowance::lower_jobs(unsigned most, std::string_view reason) {
  if (jobs_ <= most) return;
  notes_.push_back(fmt::format("{}, so the run has {} of its {} workers.", reason, most, jobs_));
  jobs_ = most;
}

void Allowance::fit_jobs(const Pool& pool) {
  lower_jobs(pool.size(), "The number of processes is limited (ulimit -u, or pids.max)");
}

std::uint64_t Allowance::fit_tree_memory(std::uint64_t spare) {
  const std::uint64_t bytes = affordable_memory(memory_bytes_, spare);
  if (bytes < memory_bytes_) {
    notes_.push_back(
        fmt::format("Memory is limited (ulimit -v), so the run has {} for dead TIDs instead of {}, "
                    "and may read indexes more often.",
                    human_bytes(bytes), human_bytes(memory_bytes_)));
  }
  return bytes;
}

}  // namespace pgpvac::workers
