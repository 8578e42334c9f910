// Carrying out a plan: the workers' passes, then truncation, the catalogs and the cluster's
// horizons.
#pragma once

#include "commit/session.hpp"
#include "modes/vacuum/plan.hpp"
#include "modes/vacuum/result.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::vacuum {

// It calls `begin`, which must begin the session, once it has its memory and its workers. The
// caller finishes the session.
Result vacuum(const cluster::Cluster& cluster, const Plan& plan, workers::Runtime& runtime,
              commit::Session& session, const std::function<void()>& begin,
              workers::ProblemLog& problems);

}  // namespace pgpvac::vacuum
