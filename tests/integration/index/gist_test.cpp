#include "workload.hpp"

namespace pgpvac::test {
namespace {

// The wide column gives its index three levels.
const Workload kGistWorkload{
    R"(create {} table t(id int, p point, r int4range, wide text) with (fillfactor = 10);
       create index grown on t using gist(p);
       insert into t select i, case when i % 50 > 0 then point(i, i % 100) end, int4range(i, i + 9),
                            repeat('x', 150)
       from generate_series(1, 9000) i;
       create index built on t using gist(r) /*12+ include (wide)*/ with (fillfactor = 30))",
    "delete from t where id % 3 = 0 or id between 1000 and 7000",
    {"p <@ box '(0,0),(1e6,50)'", "p is null", "r && '[500,7500)'", "r @> 8000"},
    R"(insert into t select -i, point(i / 3, 99), int4range(i / 3 + 9000, i + 9000)
       from generate_series(1, 6000) i)"};

}  // namespace

TEST_CASE("GiST: leaves lose their dead rows, and empty ones are reused", "[short]") {
  Trial trial = vacuum_beside_twin_and_standby(kGistWorkload);
  Cluster& primary = trial.primary;
  CHECK(
      primary.sql("select distinct reltuples from pg_class where relname in ('grown', 'built')") ==
      primary.sql("select count(*) from t"));
  if (server_major() < 12) {
    CHECK(free_pages(primary, "built") == 0);
    return refill(trial, kGistWorkload);
  }
  const std::int64_t size = primary.number("select pg_relation_size('built')");
  const std::int64_t free = free_pages(primary, "built");
  CHECK(free > size / 8192 / 2);
  // The server finds nothing more to unlink.
  primary.sql("vacuum t; select txid_current(); vacuum t");
  CHECK(free_pages(primary, "built") == free);

  refill(trial, kGistWorkload);
  CHECK(free_pages(primary, "built") < free);
  CHECK(primary.number("select pg_relation_size('built')") == size);
}

TEST_CASE("GiST: unlogged") {
  vacuum_unlogged(kGistWorkload);
}

}  // namespace pgpvac::test
