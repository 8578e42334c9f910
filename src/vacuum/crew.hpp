// Spreading a plan's tables over one pool of workers.
#pragma once

#include "pgpvac/pgpvac.hpp"
#include "vacuum/worker.hpp"

namespace pgpvac::vacuum {

// Forks the workers and waits for them. All of them take each large table together, and small
// tables one each, side by side.
void run_crew(Run& run, unsigned jobs, const ProgressCallback& on_progress);

}  // namespace pgpvac::vacuum
