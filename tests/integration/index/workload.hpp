// One trial for every kind of index that amcheck cannot judge. The table is t, with a column `id`.
#pragma once

#include <cstdint>
#include <string>

#include "support/integration.hpp"

namespace pgpvac::test {

struct Workload {
  std::string table;    // SQL that makes t and its indexes; {} stands for "unlogged" or nothing
  std::string changes;  // leaves dead rows, and updates none
  Words conditions;     // which the indexes serve
  std::string refill;   // adds rows that are unlike the dead ones
};

// Index scans give the rows that sequential scans do.
void indexes_agree(Cluster& cluster, const Words& conditions);

// Read from the files: the links are sound, and each index has entries for
// exactly the table's rows. The server may be running, unless it has changed an unlogged table.
void entries_match_rows(Cluster& cluster);

std::int64_t free_pages(Cluster& cluster, const std::string& index);

struct Trial {
  Cluster primary;  // both are running
  Cluster standby;
  std::string wal;  // pg_waldump's account of the run
};

// The tool must do as well as VACUUM does on a twin, and a standby must replay the result.
Trial vacuum_beside_twin_and_standby(const Workload& workload);
// The server reuses line pointers and pages, and then vacuums; the standby follows.
void refill(Trial& trial, const Workload& workload);

// The same edits without WAL, and with the least memory. Returns the number of index passes.
std::int64_t vacuum_unlogged(const Workload& workload);

}  // namespace pgpvac::test
