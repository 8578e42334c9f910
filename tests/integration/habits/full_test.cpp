// What a pattern means for --full.
#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

TEST_CASE("--full rewrites a named table in any case, and a pattern's only if it is bloated") {
  const Cluster cluster = cluster_with(R"(
      create table dense_1(a int); insert into dense_1 select generate_series(1, 5000);
      create table sparse as table dense_1; delete from sparse where a % 2 = 0;
      create table dense_2(a int); insert into dense_2 table dense_1;
      create table "x*"(a int); insert into "x*" table dense_1)");
  const Json report =
      cluster.report({"--full", "-t", "dense_*", "-t", "spars?", "-t", "dense_2", "-t", "x*"});
  CHECK_FALSE(table_in(report, "dense_1")["rewritten"].flag());
  for (const char* name : {"sparse", "dense_2", "x*"}) {
    CAPTURE(name);
    CHECK(table_in(report, name)["rewritten"].flag());
  }
}

}  // namespace
}  // namespace pgpvac::test
