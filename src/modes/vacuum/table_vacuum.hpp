// The passes over one table, and the barriers between them. Every worker of a workspace runs this
// same code; a worker on its own is a team of one.
#pragma once

#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

// Returns false, to the whole team alike, if the run is stopping.
bool vacuum_table(const Assignment& work);

}  // namespace pgpvac::vacuum
