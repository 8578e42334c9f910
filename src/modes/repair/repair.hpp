// Mending what a check has found. docs/forensics.md says what becomes of each kind of damage.
#pragma once

#include "commit/session.hpp"
#include "modes/check/check.hpp"

namespace pgpvac::repair {

// `run` has checked all its tables once, and found `mendable`. What becomes of that goes to
// `problems`, and rows that are given up go to `report`, which lists the tables and the lasting
// damage already. Returns false if it was stopped.
bool repair(const check::Run& run, std::span<const Problem> mendable, commit::Session& session,
            workers::ProblemLog& problems, Report& report);

}  // namespace pgpvac::repair
