// The report for programs; docs/json-report.md describes it.
#pragma once

#include <functional>
#include <string_view>

#include "pgpvac/report.hpp"

namespace pgpvac::report {

// One object in ASCII, with each table, blocker and problem on a line of its own. It comes in
// pieces.
void write_json(const Report& report, const std::function<void(std::string_view)>& output);

}  // namespace pgpvac::report
