// What a run gives every mode to work with, apart from the cluster: the user's requests, the
// progress display, and the workers and memory that it may use.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pgpvac/pgpvac.hpp"
#include "workers/pace.hpp"
#include "workers/pool.hpp"
#include "workers/requests.hpp"

namespace pgpvac::workers {

// The workers and the memory of a run. Limits can only lower them, and each such step is noted for
// the user.
class Allowance {
 public:
  Allowance(std::uint64_t memory_bytes, std::vector<std::string>& notes)
      : memory_bytes_(memory_bytes), notes_(notes) {}

  // It has no workers before this is called.
  void grant_jobs(unsigned jobs) { jobs_ = jobs; }

  unsigned jobs() const { return jobs_; }
  std::uint64_t memory_bytes() const { return memory_bytes_; }

  // `reason` starts the note, as in "A disk is nearly full".
  void lower_jobs(unsigned most, std::string_view reason);
  // Lowers them to the number of workers that the pool could fork.
  void fit_jobs(const Pool& pool);
  // For a run that has no work for more. The user loses nothing, so there is no note.
  void drop_idle_jobs(unsigned useful) { jobs_ = std::min(jobs_, useful); }

  // The memory for dead TIDs that can be had beside `spare` bytes; see affordable_memory().
  std::uint64_t fit_tree_memory(std::uint64_t spare);

 private:
  unsigned jobs_ = 0;
  std::uint64_t memory_bytes_;
  std::vector<std::string>& notes_;
};

struct Runtime {
  const Requests& requests;
  const ProgressCallback& on_progress;  // may be empty
  Allowance allowance;
  std::uint32_t chunk_blocks;  // the most that a worker claims at once
  double cost_delay_ms;
  std::optional<unsigned> cost_limit;
  std::vector<Shortfall> shortfalls{};  // the modes enter them, and the run explains them
};

}  // namespace pgpvac::workers
