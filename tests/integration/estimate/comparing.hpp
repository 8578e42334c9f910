// Asking for an estimate, and holding its figures against exact ones.
#pragma once

#include "support/integration.hpp"

namespace pgpvac::test {

inline const Words kEstimate{"--estimate"};

inline std::int64_t estimated_dead_rows(const Cluster& cluster, const std::string& table = "t") {
  const Json report = cluster.report({"--estimate", "-d", "postgres", "-t", table});
  CHECK(report["problems"].size() == 0);
  return table_in(report, table)["tuples_removed"].number();
}

// `tolerance` is a share of the exact figure, which must not be zero.
inline void check_near(const Json& estimated, const Json& exact, const std::string& key,
                       double tolerance) {
  CAPTURE(key);
  REQUIRE(exact[key].real() > 0);
  CHECK(estimated[key].real() == Approx(exact[key].real()).epsilon(tolerance));
}

}  // namespace pgpvac::test
