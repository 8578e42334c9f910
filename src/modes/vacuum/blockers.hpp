// What holds the horizons back, and the SQL that removes it.
#pragma once

#include "modes/vacuum/worker.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::vacuum {

// Once the workers have ended; the oldest first. Tables are found only in the databases whose
// relations were read.
std::vector<Blocker> find_blockers(const Run& run);

}  // namespace pgpvac::vacuum
