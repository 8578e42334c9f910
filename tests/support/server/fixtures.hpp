// Data, flags and cluster states that many tests share.
#pragma once

#include <cstdint>
#include <string>

#include "support/server/cluster.hpp"

namespace pgpvac::test {

inline const Words kTableT{"-d", "postgres", "-t", "t"};
// What Twin's default VACUUM does.
inline const Words kThorough{"--freeze", "--index-cleanup", "on"};
// So slow that a test can step in at leisure.
inline const Words kCrawling{"--cost-delay", "100", "--cost-limit", "10"};

// SQL for the table t(a, b, c, d) with a btree on each column, and every even `a` deleted.
// `kind` may be "unlogged".
std::string bloated(int rows, const std::string& kind = "");
// SQL that adds rows to it, once.
inline const std::string kRefill =
    "insert into t select -i, i, -i, i::text from generate_series(1, 10000) i";

// A number from the environment, with which one can make a seeded test longer or different.
std::uint32_t number_from_environment(const char* name, std::uint32_t otherwise);

// A stopped cluster in which `script` has run.
Cluster cluster_with(const std::string& script, const ClusterOptions& options = {});

// A table's entry in a report.
Json table_in(const Json& report, const std::string& name = "t");

// The methods of compressing WAL that this build of the server has.
Words wal_compressions(Cluster cluster);

// SQL that uses up XIDs, each in a committed transaction.
std::string spend_xids(int count);
// How many of a table's line pointers are dead.
std::int64_t dead_pointers(Cluster& cluster, const std::string& table = "t");

// Until an SQL expression is true on a running server.
void wait_for(Cluster& cluster, const std::string& condition);
void catch_up(Cluster& standby, Cluster& primary);

// Of a stopped cluster, from pg_control.
std::uint32_t next_xid(const Cluster& cluster);
std::uint32_t oldest_xid(const Cluster& cluster);

// Makes `xid` the next one of a stopped cluster, as if all before it had been used up.
void jump_to_xid(const Cluster& cluster, std::uint32_t xid);
// The same for the next multixact, and for the place of its members.
void jump_to_multixact(const Cluster& cluster, std::uint32_t multixact);
void jump_to_member_offset(const Cluster& cluster, std::uint32_t offset);
// So near wraparound that the server refuses to hand out an XID.
void jump_to_stop_limit(const Cluster& cluster);

// For a test that says VACUUM (TRUNCATE OFF) from 12 on. Before that, a setting has the same
// effect.
ClusterOptions without_truncation();

}  // namespace pgpvac::test
