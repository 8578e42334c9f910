// PostgreSQL as the judge: its own checkers, and a twin that it vacuumed itself.
// Each check fails the test by throwing. A stopped server is started for it, and stopped again.
#pragma once

#include <string>

#include "support/server/cluster.hpp"
#include "support/server/inspectors.hpp"

namespace pgpvac::test {

// A line per user table, with a digest of its visible rows and their addresses. Reading may prune
// pages; rows_of_copy reads a clone, and so leaves the work to the tool.
std::string rows(Cluster& cluster, const std::string& database = "postgres");
std::string rows_of_copy(const Cluster& cluster, const std::string& database = "postgres");

// How many TIDs indexes hand out for a query, before the heap is asked.
std::int64_t index_hits(const Session& session, const std::string& query);

// amcheck, verify_heapam and pg_visibility find nothing, in the catalogs either. Without them,
// each btree must find every row of its table, and lead to no other.
void sound(Cluster& cluster, const std::string& database = "postgres");
// The state is "shut down", no lock file is left, and pg_checksums, where the major has it,
// finds nothing.
void stopped_cleanly(const Cluster& cluster);
// The relation files of a running server that no catalog names, a line each.
std::string stray_files(Cluster& cluster);
void has_no_stray_files(Cluster& cluster);
// Sound, and with the rows it had.
void intact(Cluster& cluster, const std::string& rows_before,
            const std::string& database = "postgres");
// The server reuses freed line pointers and pages for `work` without harm.
void keeps_working(Cluster& cluster, const std::string& work);

struct Twin {
  std::string vacuum = "vacuum (freeze, index_cleanup on)";
  Words probes;  // queries for which both sides' indexes must hand out as many TIDs
  std::string database = "postgres";
  int expected_exit = 0;
};

// Runs the tool here and VACUUM on a clone. User tables must end up with the same rows, line
// pointers and btree entries, and with maps no worse. Returns the tool's report.
Json same_as_server(Cluster& cluster, const Words& flags, const Twin& twin = {});

// The tool exits with 1, names `cause` on standard error, and changes no byte.
void refused(const Cluster& cluster, const std::string& cause, const Words& flags = {});

}  // namespace pgpvac::test
