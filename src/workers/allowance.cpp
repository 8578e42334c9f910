#include "workers/allowance.hpp"

#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace pgpvac::workers {

void lower_jobs(unsigned most, std::string_view reason, Report& report) {
  if (report.jobs <= most) return;
  report.notes.push_back(
      fmt::format("{}, so the run has {} of its {} workers.", reason, most, report.jobs));
  report.jobs = most;
}

void fit_jobs(const Pool& pool, Report& report) {
  lower_jobs(pool.size(), "The number of processes is limited (ulimit -u, or pids.max)", report);
}

std::uint64_t fit_tree_memory(std::uint64_t wanted, std::uint64_t spare, Report& report) {
  const std::uint64_t bytes = affordable_memory(wanted, spare);
  if (bytes < wanted) {
    report.notes.push_back(
        fmt::format("Memory is limited (ulimit -v), so the run has {} for dead TIDs instead of {}, "
                    "and may read indexes more often.",
                    human_bytes(bytes), human_bytes(wanted)));
  }
  return bytes;
}

}  // namespace pgpvac::workers
