// Mending what a survey has found. docs/forensics.md says what becomes of each kind of damage.
//
// A survey keeps no notes about single pages, so the workers check the damaged tables once more,
// and the leader then mends each with fresh notes.
#pragma once

#include "commit/session.hpp"
#include "modes/check/survey.hpp"
#include "modes/repair/result.hpp"

namespace pgpvac::repair {

struct Request {
  catalog::Scope scope;  // that of the survey
  bool discard_damaged = false;
};

// Whether a repair would find anything that it may mend.
bool has_work(const check::Result& found, const Request& request);

// What becomes of the survey's mendable damage goes to `problems`. `result` starts out with the
// survey's tables. It is filled in as the repair goes, so that the rows given up are known even if
// the repair fails.
void repair(const cluster::Cluster& cluster, const check::Survey& survey, const Request& request,
            const workers::Runtime& runtime, commit::Session& session,
            workers::ProblemLog& problems, Result& result);

}  // namespace pgpvac::repair
