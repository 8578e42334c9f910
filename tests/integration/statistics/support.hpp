// What the tests of the cumulative statistics and of the follow-ups share.
#pragma once

#include <fmt/format.h>

#include "support/integration.hpp"

namespace pgpvac::test {

// From 15 on, there is one file for all databases.
inline std::string main_statistics_file(const Cluster& cluster) {
  return cluster.path(server_major() >= 15 ? "pg_stat/pgstat.stat" : "pg_stat/global.stat");
}

// SQL for a table (a, b) with an index, and every even `a` deleted.
inline std::string half_deleted(const std::string& name, int rows = 4000) {
  return fmt::format(R"(
      create table {0} as select i a, i b from generate_series(1, {1}) i;
      create index on {0}(a); delete from {0} where a % 2 = 0;)",
                     name, rows);
}

// Runs the script, and stops the server once the rows that it has deleted in `table` are counted.
// Up to 14, a server that stops at once may lose a session's last counts.
inline void run_and_count(Cluster& cluster, const std::string& script,
                          const std::string& table = "t") {
  const Running running(cluster);
  cluster.sql(script);
  wait_for(cluster, fmt::format("pg_stat_get_tuples_deleted('{}'::regclass) > 0", table));
}

// n_live_tup, n_dead_tup, n_ins_since_vacuum, vacuum_count, and whether last_vacuum is recent.
inline std::string counters_of(Cluster& cluster, const std::string& table = "t") {
  return cluster.sql(fmt::format(R"(
      select n_live_tup, n_dead_tup, /*13+ n_ins_since_vacuum*/ /*<13 0*/, vacuum_count,
             coalesce(last_vacuum between now() - interval '30 min' and now(), false)
      from pg_stat_all_tables where relid = '{}'::regclass)",
                                 table));
}

}  // namespace pgpvac::test
