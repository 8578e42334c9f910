// Telling the user when the time limit is too short, and what limit would do.
#pragma once

#include "run/context.hpp"

namespace pgpvac {

// After a vacuum or a rewrite, however it has ended. It adds notes, and sets the limit that is
// needed if more runs with the same one would not finish the work.
void explain_time_limit(RunContext& context);

}  // namespace pgpvac
