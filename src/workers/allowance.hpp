// Making do with the workers and the memory that limits allow. Each step says in the report what it
// has given up.
#pragma once

#include <string_view>

#include "pgpvac/report.hpp"
#include "workers/pool.hpp"

namespace pgpvac::workers {

// Lowers the report's jobs to `most`. `reason` starts the note, as in "The disk is nearly full".
void lower_jobs(unsigned most, std::string_view reason, Report& report);
// Lowers them to the workers that the pool could fork.
void fit_jobs(const Pool& pool, Report& report);

// See affordable_memory().
std::uint64_t fit_tree_memory(std::uint64_t wanted, std::uint64_t spare, Report& report);

}  // namespace pgpvac::workers
