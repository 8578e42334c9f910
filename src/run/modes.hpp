// The things that a run can do. Each enters its result in the ledger, and throws to refuse or to
// fail.
#pragma once

#include "run/context.hpp"

namespace pgpvac {

void run_vacuum(RunContext& context);
void run_full(RunContext& context);
void run_check(RunContext& context);
void run_repair(RunContext& context);
void run_undo(RunContext& context);

}  // namespace pgpvac
