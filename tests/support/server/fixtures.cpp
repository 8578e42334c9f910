#include "support/server/fixtures.hpp"

#include <fmt/core.h>

namespace pgpvac::test {

std::string bloated(int rows, const std::string& kind) {
  return fmt::format(R"(
      create {} table t(a int, b int, c int, d text);
      insert into t select i, i % 100, hashint4(i), md5(i::text) from generate_series(1, {}) i;
      create unique index on t(a); create index on t(b); create index on t(c); create index on t(d);
      delete from t where a % 2 = 0;)",
                     kind, rows);
}

Cluster cluster_with(const std::string& script, const ClusterOptions& options) {
  Cluster cluster(options);
  cluster.sql(script);
  return cluster;
}

void wait_for(Cluster& cluster, const std::string& condition) {
  wait_until([&] { return cluster.sql("select " + condition) == "t"; }, condition);
}

void catch_up(Cluster& standby, Cluster& primary) {
  wait_for(standby, fmt::format("pg_last_wal_replay_lsn() >= '{}'",
                                primary.sql("select pg_current_wal_flush_lsn()")));
}

std::uint32_t next_xid(const Cluster& cluster) {
  const std::string with_epoch = cluster.control("Latest checkpoint's NextXID");
  return static_cast<std::uint32_t>(std::stoul(with_epoch.substr(with_epoch.find(':') + 1)));
}

std::uint32_t oldest_xid(const Cluster& cluster) {
  return static_cast<std::uint32_t>(std::stoul(cluster.control("Latest checkpoint's oldestXID")));
}

void jump_to_xid(const Cluster& cluster, std::uint32_t xid) {
  output_of({server_program("pg_resetwal"), "-x", std::to_string(xid), "-u",
             std::to_string(oldest_xid(cluster)), cluster.data()});
  // The server expects the commit log to reach that far.
  constexpr std::uint32_t kXidsPerSegment = 1 << 20;
  const std::string segment = cluster.path(fmt::format("pg_xact/{:04X}", xid / kXidsPerSegment));
  append_to_file(segment, std::string(kXidsPerSegment / 4 - file_size(segment).value_or(0), '\0'));
}

void jump_to_stop_limit(const Cluster& cluster) {
  jump_to_xid(cluster, oldest_xid(cluster) + (1U << 31) - 500'000);
}

}  // namespace pgpvac::test
