// A cluster whose throttled run changes two small tables at once and then goes on for long.
#pragma once

#include <memory>

#include "support/integration.hpp"

namespace pgpvac::test {

// A stopped cluster with 1 MB segments: the unlogged table u and the table t, which have indexes,
// and the table slow, every page of which a thorough run writes.
Cluster victim();
inline constexpr std::int64_t kSlowPages = 1500;
// A run reads fewer finished pages than this again, rather than skip them.
inline constexpr std::uint32_t kShortestSkip = 32;
// As rows() gives them.
std::string victim_rows();
std::string victim_rows_after_recovery();
// Of "u", "t" or "slow".
std::string victim_file(const Cluster& cluster, const std::string& table);

inline const Words kVictimTables{"-d", "postgres", "-t", "u", "-t", "t", "-t", "slow", "--freeze"};

// Returns once the run has written more than kShortestSkip pages of `slow`.
std::unique_ptr<Process> run_midway(const Cluster& cluster, const Words& flags = {"-j", "2"});
// Ends the cost delay, and so the run.
Finished hurry(Process& run);

// The server's recovery on a copy, and a rerun here, each find all rows.
void goes_on_both_ways(Cluster& cluster);

}  // namespace pgpvac::test
