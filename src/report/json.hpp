// The report for programs; docs/json-report.md describes it.
#pragma once

#include <functional>
#include <string_view>

#include "pgpvac/report.hpp"

namespace pgpvac::report {

using Output = std::function<void(std::string_view)>;

// One object in ASCII, with each table, blocker and problem on a line of its own. `output` gets the
// text in several pieces.
void write_json(const Report& report, const Output& output);

}  // namespace pgpvac::report
