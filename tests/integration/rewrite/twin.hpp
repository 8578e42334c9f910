// The server's VACUUM FULL as the judge of --full.
#pragma once

#include "support/integration.hpp"

namespace pgpvac::test {

inline const Words kFullT{"-d", "postgres", "-t", "t", "--full"};

// SQL for a text of `md5s` times 32 characters that no compression shortens. It needs a column `i`.
std::string noise(int md5s);

// A line per user table, with a digest of its visible rows but not of their addresses.
std::string row_contents(Cluster& cluster, const std::string& database = "postgres");

// Runs the tool here and `rewrite` on a clone. Both must end up with the same rows, the tool's
// tables and btrees in hardly more space, and no file left over. Returns the tool's report.
Json same_as_vacuum_full(Cluster& cluster, const Words& flags,
                         const std::string& rewrite = "vacuum (full, freeze) t");

}  // namespace pgpvac::test
