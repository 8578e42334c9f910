// What the tests of --full's swap share.
#pragma once

#include "followers.hpp"

namespace pgpvac::test {

inline const Words kRewriteT = kTableT + Words{"--full"};

// A running server's first file of a relation, which may be a mapped catalog.
inline std::string current_file(Cluster& cluster, const std::string& relation) {
  return cluster.sql("select pg_relation_filepath('" + relation + "')");
}

// The relation files of a running server that no catalog names, a line each.
inline std::string stray_files(Cluster& cluster) {
  return cluster.sql(R"(
      select folder, name
      from unnest(array[substring(pg_relation_filepath('pg_class') from '^base/\d+'), 'global']) folder,
           pg_ls_dir(folder) name
      where folder || '/' || substring(name from '^\d+') not in
            (select path from pg_class, pg_relation_filepath(oid) path where path is not null))");
}

inline void has_no_stray_files(Cluster& cluster) {
  const std::string strays = stray_files(cluster);
  INFO(strays);
  CHECK(strays.empty());
}

// Two running servers have t in the same files and the same state, and no others are left.
inline void same_after_swap(Cluster& follower, Cluster& primary) {
  CHECK(current_file(follower, "t") == current_file(primary, "t"));
  CHECK(state_of(follower) == state_of(primary));
  has_no_stray_files(follower);
}

}  // namespace pgpvac::test
