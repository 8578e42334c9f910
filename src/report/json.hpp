// The report for programs; docs/json-report.md describes it.
#pragma once

#include <string>

#include "pgpvac/report.hpp"

namespace pgpvac::report {

// One object in ASCII, with each table, blocker and problem on a line of its own.
std::string render_json(const Report& report);

}  // namespace pgpvac::report
