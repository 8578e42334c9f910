// Carrying out a plan.
#pragma once

#include "modes/vacuum/plan.hpp"
#include "pgpvac/pgpvac.hpp"
#include "workers/requests.hpp"

namespace pgpvac::vacuum {

// The workers' passes, then truncation, the catalogs and the cluster's horizons. It calls `begin`,
// which must begin the session, once it has its memory and its workers; the caller finishes the
// session. It fills in the report's tables, ages and delay, and returns whether it was stopped with
// work left.
bool vacuum(const Subject& subject, const Options& options, const Plan& plan,
            commit::Session& session, const std::function<void()>& begin,
            const workers::Requests& requests, const ProgressCallback& on_progress, Report& report);

}  // namespace pgpvac::vacuum
