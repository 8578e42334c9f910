// Disk space: for WAL, new maps, the journal of unlogged tables and the undo file.
#pragma once

#include "run/context.hpp"
#include "vacuum/plan.hpp"

namespace pgpvac {

// Lets checkpoints come often enough for the WAL to fit. An Error if the run may not fit even so,
// unless --force asks to go as far as the space lasts.
void fit_into_space(const RunContext& context, const vacuum::Subject& subject,
                    const vacuum::Plan& plan, commit::Policy& policy);

// After the run: adds notes on the WAL's effects and, for a dry run, the space and time needed.
void report_space(RunContext& context, const vacuum::Subject& subject, const vacuum::Plan& plan,
                  const commit::Policy& policy);

}  // namespace pgpvac
