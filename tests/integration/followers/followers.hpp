// A primary with something to vacuum, its followers, and how they are compared.
#pragma once

#include <string>

#include "support/integration.hpp"

namespace pgpvac::test {

// The WAL stays, and standbys reconnect at once.
inline const Settings kFollowed{{"wal_keep_size", "1GB"},
                                {"wal_retrieve_retry_interval", "10ms"},
                                {"wal_writer_delay", "10ms"}};

// Stopped, and cheap to copy: it has no template databases, and WAL segments of 1 MB.
// The inspectors are installed.
Cluster lean_cluster(const Settings& settings = {}, bool checksums = true);

// A running server with t as in bloated(), less its last quarter, so that a run also truncates.
Cluster busy_primary(Cluster cluster = lean_cluster());
inline constexpr int kRowsRemoved = 7500;
inline constexpr int kRowsKept = 4500;

// SQL for a table whose freezing takes more WAL than kLittleWal allows, several times over.
inline const std::string kBulk =
    "create table bulk as select repeat('x', 1000) from generate_series(1, 4000);";
inline const Settings kLittleWal{
    {"max_wal_size", "2MB"}, {"min_wal_size", "2MB"}, {"wal_keep_size", "0"}};

// Stops a running server, runs the tool, and starts the server again. Returns the report.
Json vacuum_between_starts(Cluster& primary, const Words& flags = kThorough);

// Of a running cluster.
Cluster base_backup(const Cluster& primary, const Words& flags = {});
Cluster running_standby(Cluster& primary, const Settings& settings = {});
void promote(Cluster& standby);

// Has a cluster archive into a new folder from its next start, and returns that folder.
std::string archive_of(const Cluster& cluster);
// Until all WAL so far is there.
void finish_archiving(Cluster& primary);
// Runs a base backup through an archive to the end of its recovery, and leaves it running.
void restore(Cluster& backup, const std::string& archive, const Settings& target = {});

// Of a running server: t's rows, line pointers, frozen tuples, map bits, index entries and
// statistics, and the horizons.
std::string state_of(Cluster& cluster);
// A running standby reaches the state of its running primary, also after the space that a run
// freed is used again. Promoted, it passes the server's checkers.
void follows(Cluster& standby, Cluster& primary);

}  // namespace pgpvac::test
