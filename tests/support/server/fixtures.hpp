// Data, flags and cluster states that many tests share.
#pragma once

#include <cstdint>
#include <string>

#include "support/server/cluster.hpp"

namespace pgpvac::test {

inline const Words kTableT{"-d", "postgres", "-t", "t"};
// What Twin's default VACUUM does.
inline const Words kThorough{"--freeze", "--index-cleanup", "on"};

// SQL for the table t(a, b, c, d) with a btree on each column, and every even `a` deleted.
// `kind` may be "unlogged".
std::string bloated(int rows, const std::string& kind = "");
// SQL that adds rows to it, once.
inline const std::string kRefill =
    "insert into t select -i, i, -i, i::text from generate_series(1, 10000) i";

// A stopped cluster in which `script` has run.
Cluster cluster_with(const std::string& script, const ClusterOptions& options = {});

// Until an SQL expression is true on a running server.
void wait_for(Cluster& cluster, const std::string& condition);
void catch_up(Cluster& standby, Cluster& primary);

// Of a stopped cluster, from pg_control.
std::uint32_t next_xid(const Cluster& cluster);
std::uint32_t oldest_xid(const Cluster& cluster);

// Makes `xid` the next one of a stopped cluster, as if all before it had been used up.
void jump_to_xid(const Cluster& cluster, std::uint32_t xid);
// So near wraparound that the server refuses to hand out an XID.
void jump_to_stop_limit(const Cluster& cluster);

}  // namespace pgpvac::test
