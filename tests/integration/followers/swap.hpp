// What the tests of --full's swap share.
#pragma once

#include "followers.hpp"

namespace pgpvac::test {

inline const Words kRewriteT = kTableT + Words{"--full"};

// A running server's first file of a relation, which may be a mapped catalog.
inline std::string current_file(Cluster& cluster, const std::string& relation) {
  return cluster.sql("select pg_relation_filepath('" + relation + "')");
}

// Two running servers have t in the same files and the same state, and no others are left.
inline void same_after_swap(Cluster& follower, Cluster& primary) {
  CHECK(current_file(follower, "t") == current_file(primary, "t"));
  CHECK(state_of(follower) == state_of(primary));
  has_no_stray_files(follower);
}

}  // namespace pgpvac::test
