// Spreading a plan's tables over one pool of workers.
#pragma once

#include "modes/vacuum/worker.hpp"
#include "pgpvac/pgpvac.hpp"

namespace pgpvac::vacuum {

// Gets the tree's memory and forks the workers. Where limits allow less of either, it makes do, and
// says so in the report. Then it calls `begin`, lets the workers go, and waits for them. All of
// them take each large table together, and small tables one each, side by side.
void run_crew(Run& run, const std::function<void()>& begin, const ProgressCallback& on_progress,
              Report& report);

}  // namespace pgpvac::vacuum
