// What the tests of extensions' indexes share. The table is t, and its index i.
#pragma once

#include <optional>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {

inline constexpr int kFirstMajorWithFull = 12;

// A stopped cluster in which `script` has run, or nothing if the server lacks the extension.
inline std::optional<Cluster> cluster_with_extension(const std::string& extension,
                                                     const std::string& script,
                                                     bool checksums = true) {
  Cluster cluster({.checksums = checksums, .settings = {{"max_wal_size", "1GB"}}});
  cluster.start();
  if (cluster.number("select count(*) from pg_available_extensions where name = '" + extension +
                     "'") == 0)
    return std::nullopt;
  cluster.sql("create extension " + extension + "; select setseed(0.5);" + script);
  cluster.stop();
  return cluster;
}

// A stopped standby, for which the primary keeps its WAL without holding any row back.
inline Cluster standby_of(Cluster& primary) {
  const Running server(primary);
  primary.sql("select pg_create_physical_replication_slot('keeper', true)");
  return primary.standby();
}

// Starts both, and asks each the same once the standby has caught up.
inline void answers_alike(Cluster& primary, Cluster& standby, const std::string& query) {
  const Running first(primary);
  const Running second(standby);
  catch_up(standby, primary);
  CHECK(standby.sql("set enable_seqscan = off;" + query) ==
        primary.sql("set enable_seqscan = off;" + query));
}

inline Json index_in(const Json& report) {
  return table_in(report)["indexes"].find("name", "i");
}

inline std::int64_t index_pages(Cluster& cluster) {
  return cluster.number("select pg_relation_size('i') / 8192");
}

}  // namespace pgpvac::test
