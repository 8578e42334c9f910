// The things that a run can do. Each enters its result in the ledger, and throws to refuse or to
// fail.
#pragma once

#include "run/context.hpp"

namespace pgpvac {

void run_vacuum(RunContext& context);
void run_full(RunContext& context);
// Either of those two, from a sample and without a lock.
void run_estimate(RunContext& context);
void run_check(RunContext& context);
void run_repair(RunContext& context);
void run_undo(RunContext& context);
void run_export(RunContext& context);
void run_recover(RunContext& context);
// An export or a salvage of --file. The context has no data directory.
void run_on_lone_file(RunContext& context);

}  // namespace pgpvac
