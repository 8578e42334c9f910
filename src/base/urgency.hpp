// Which tables are the worst. A plan lists them in this order, and --order benefit takes them in
// it.
#pragma once

#include <span>
#include <vector>

#include "pgpvac/report.hpp"

namespace pgpvac {

// The server's default vacuum_failsafe_age: from here on, wraparound is near.
inline constexpr std::uint32_t kFailsafeAge = 1'600'000'000;

// Those near wraparound first, by age; then by the space to give back or to free; then by the rows
// to remove and to freeze. A TOAST table that follows its owner counts with it, and stays behind
// it.
std::vector<const TableReport*> worst_first(std::span<const TableReport> tables);

}  // namespace pgpvac
