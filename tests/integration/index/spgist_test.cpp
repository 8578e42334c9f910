#include <fmt/core.h>

#include "workload.hpp"

namespace pgpvac::test {
namespace {

// Insertions leave redirects. The nulls of `p` outgrow their root, and those of `s` do not.
Workload workload() {
  const char* include = server_major() >= 14 ? "include (s)" : "";
  return {fmt::format(R"(
              create {{}} table t(id int, p point, s text, pad text) with (fillfactor = 10);
              create index quad on t using spgist(p) {};
              create index radix on t using spgist(s);
              insert into t select i, case when i % 5 > 0 then point(i, hashint4(i) % 100) end,
                                   case when i % 101 > 0 then left(md5(i::text), i % 9) end,
                                   repeat('x', 150)
              from generate_series(1, 9000) i)",
                      include),
          "delete from t where id % 3 = 0 or id between 1000 and 7000",
          {"p <@ box '(0,0),(1e6,50)'", "p is null", "s /*11+ ^@*/ /*<11 ~>=~*/ 'a'", "s = ''",
           "s is null"},
          R"(insert into t select -i, case when i % 7 > 0 then point(i, 99) end, 'z' || i
             from generate_series(1, 9000) i)"};
}

}  // namespace

TEST_CASE("SP-GiST: chains lose their dead rows, and redirects retire", "[short]") {
  Trial trial = vacuum_beside_twin_and_standby(workload());
  Cluster& primary = trial.primary;
  CHECK(mentions(trial.wal, "VACUUM_REDIRECT"));
  CHECK(primary.sql("select distinct reltuples from pg_class where relname in ('quad', 'radix')") ==
        primary.sql("select count(*) from t"));

  // The server finds nothing more to do on any page.
  const std::string digest = R"(
      select md5(string_agg(get_raw_page(name, block), '' order by name, block))
      from unnest(array['quad', 'radix']) name,
           generate_series(1, (pg_relation_size(name) / 8192)::int - 1) block)";
  const std::string ours = primary.sql(digest);
  CHECK(primary.sql("vacuum t; checkpoint;" + digest) == ours);

  refill(trial, workload());
}

}  // namespace pgpvac::test
