#include "following.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kHalfDeleted = R"(
    create extension pageinspect; create table t as select generate_series(1, 200) a;
    delete from t where a > 100)";

const Words& recover_only() {
  static const Words kFlags{"--recover-only", "--pg-bindir", server_bindir()};
  return kFlags;
}

void keeps_its_dead_rows(Cluster& cluster) {
  stopped_cleanly(cluster);
  CHECK(cluster.sql(R"(select count(*), count(*) filter (where t_xmax::text <> '0')
      from heap_page_items(get_raw_page('t', 0)) where lp_flags = 1)") == "200|100");
}

}  // namespace

TEST_CASE("--recover-only recovers a crash, vacuums nothing, and then has nothing to do") {
  Cluster cluster;
  cluster.start();
  cluster.sql(kHalfDeleted);
  cluster.stop(Shutdown::immediate);
  const Json report = cluster.report(recover_only());
  CHECK(report["tables"].size() == 0);
  CHECK(mentions(report["notes"].dump(), "finished its recovery"));

  const Fingerprint recovered = cluster.fingerprint();
  CHECK(mentions(cluster.report(recover_only())["notes"].dump(), "nothing to recover"));
  CHECK(differences(recovered, cluster.fingerprint()).empty());
  keeps_its_dead_rows(cluster);
}

TEST_CASE("--recover-only takes a standby only with --promote") {
  Cluster primary;
  primary.start();
  primary.sql(kHalfDeleted);
  Cluster standby = primary.standby();
  refused(standby, "--promote", recover_only());
  standby.tool(recover_only() + Words{"--promote"});
  CHECK(standby.control("Latest checkpoint's TimeLineID") == "2");
  keeps_its_dead_rows(standby);
}

}  // namespace pgpvac::test
