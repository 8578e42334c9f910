// --full on disks that have no room for a second copy.
#include "integration/faults/rewritten.hpp"
#include "integration/faults/small_disk.hpp"

namespace pgpvac::test {
namespace {

const Words kFullOnTwoWorkers{"--full", "-j", "2", "-d", "postgres"};
// Without old segments that a run could recycle, all its WAL takes new space.
const ClusterOptions kWithoutSpareWal{.initdb_flags = {"--wal-segsize=1"},
                                      .settings = {{"wal_recycle", "off"}}};

TEST_CASE("--full refuses a table that does not fit, unless smaller ones make room for it") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  // They shrink from 9.4 to 8.3 MB, from 9.4 to 4.2 MB, and from 5.3 to 0.9 MB.
  Cluster cluster = cluster_with(
      R"(create table large as select i a, repeat('x', 980) pad from generate_series(1, 9600) i;
         create table medium as table large;
         create table small as select * from large where a <= 5400;
         delete from large where a % 9 = 0; delete from medium where a % 9 < 5;
         delete from small where a % 6 > 0;)",
      kWithoutSpareWal);
  Cluster untouched = cluster.clone();
  SmallDisk disk(cluster.path("base"));
  disk.leave_free(5 * kMegabyte / 2);

  const Words large = kFullOnTwoWorkers + Words{"-t", "large"};
  refused(cluster, "Or use --low-space", large);
  refused(cluster, "too little disk space", large + Words{"--force"});
  refused(cluster, "too little disk space", large + Words{"-t", "small"});

  const Json report = cluster.report(large + Words{"-t", "medium", "-t", "small"});
  for (const char* table : {"large", "medium", "small"})
    CHECK(table_in(report, table)["rewritten"].flag());
  whole_and_tidy(cluster, contents(untouched));
}

TEST_CASE("--low-space needs 1% of the table, its WAL segments and three megabytes") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  Cluster cluster = cluster_with(
      R"(create table t as select i a, md5(i::text) collate "C" d, array[i % 1000] b,
           repeat('x', 400) pad from generate_series(1, 80000) i;
         create index on t(a); create index on t(d); create index on t using gin(b);
         delete from t where a % 50 = 0;)",
      kWithoutSpareWal);
  cluster.start();
  const std::int64_t size = cluster.number("select pg_total_relation_size('t')");
  const std::string before = contents(cluster);
  cluster.stop();
  SmallDisk disk(cluster.data());
  // Five segments are in use, and as many are the reserve for a clean stop. The progress file, the
  // smallest window and the workers' last tasks take a megabyte each, however small the table is.
  disk.leave_free(size / 100 + (5 + 5 + 3) * kMegabyte);

  const Words flags = kFullOnTwoWorkers + Words{"-t", "t"};
  refused(cluster, "Or use --low-space", flags);
  CHECK(table_in(cluster.report(flags + Words{"--low-space"}))["rewritten"].flag());
  disk.leave_free(16 * kMegabyte);
  whole_and_tidy(cluster, before);
}

}  // namespace
}  // namespace pgpvac::test
