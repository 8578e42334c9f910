// The judge must be able to convict.
#include "support/integration.hpp"

namespace pgpvac::test {

TEST_CASE("the oracle notices lost rows, stale indexes, bad checksums and a crash") {
  Cluster cluster = cluster_with(bloated(1000));
  const std::string before = rows_of_copy(cluster);
  const std::string index = cluster.file_of("t_a_idx");
  const std::string old_index = content_of(index);
  const Fingerprint files = cluster.fingerprint();
  CHECK(differences(files, cluster.clone().fingerprint()).empty());
  CHECK_NOTHROW(stopped_cleanly(cluster));
  CHECK_NOTHROW(intact(cluster, before));
  CHECK(mentions(differences(files, cluster.fingerprint()), "global/pg_control"));

  cluster.sql(kRefill);
  CHECK_THROWS_WITH(intact(cluster, before), Catch::Matchers::StartsWith("the rows are"));

  Cluster crashed = cluster.clone();
  crashed.start();
  crashed.stop(Shutdown::immediate);
  CHECK_THROWS_WITH(stopped_cleanly(crashed), Catch::Matchers::EndsWith("in production"));

  write_file(index, old_index);
  CHECK_THROWS_WITH(sound(cluster), Catch::Matchers::StartsWith("ERROR:  heap tuple"));
  overwrite(index, 8192 + 5000, "damage");
  CHECK_THROWS(stopped_cleanly(cluster));
}

}  // namespace pgpvac::test
