// Runs in which an operation fails, and traces from which a kind of sync is left out.
#pragma once

#include "integration/crash/ordeal.hpp"

namespace pgpvac::test {

// Of a run on the original. It must name the fault, say that nothing is lost, and not sync again.
Trace record_failure(Stage& stage, const Options& options, Fault fault);

// Whether a loss shows at some point after where a sync of that class would have been.
bool is_missed(Stage& stage, const Trace& whole, const std::string& omitted,
               const std::function<void(Ordeal&)>& go_on);

}  // namespace pgpvac::test
