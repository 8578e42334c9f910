// The report for people.
#pragma once

#include <string>

#include "base/log.hpp"
#include "pgpvac/report.hpp"
#include "report/terminal.hpp"

namespace pgpvac::report {

// About one screen, whatever the cluster's size. Verbose adds every table, index and phase; quiet
// keeps only the problems. The failure is not part of it, because it belongs on standard error.
std::string render_summary(const Report& report, const Terminal& terminal, log::Level level);

// Cause, place and next step, a line each.
std::string render_failure(const Failure& failure, const Terminal& terminal);

}  // namespace pgpvac::report
