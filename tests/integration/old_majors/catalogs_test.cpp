// What only the catalogs and rows of majors before 12 have, and what is refused on them.
#include <fmt/core.h>

#include "../export/exported.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {

TEST_CASE("a table WITH OIDS is checked, exported and vacuumed with its OIDs", "[short]") {
  if (server_major() >= 12) SKIP("there are no tables WITH OIDS from 12 on");
  // With nine columns and a NULL, the bitmap alone makes the header as long as the OID does.
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b int, c int, d int, e int, f int, g int, h int, i text)
          with oids;
      create unique index on t(oid);
      insert into t select n, 1, 2, 3, 4, 5, 6, 7, nullif(n % 3, 0) from generate_series(1, 3000) n;
      create table bare() with oids;
      insert into bare select from generate_series(1, 3);
      create sequence falling increment -2 maxvalue 100 start 50 cycle; select nextval('falling');
      create table nested as select t as whole from t where a < 10;
      delete from t where a % 2 = 0)");
  const std::string all = R"(
      select (select md5(string_agg((oid, a, h, i)::text, '' order by a)) from t),
             (select array_agg(oid order by oid) from bare),
             (select array_agg(whole::text order by whole::text) from nested),
             nextval('falling'))";
  const std::string wanted = cluster.clone().sql(all);
  cluster.tool({"--check"});

  const Folder folder;
  const Json report = cluster.report({"--export", folder / "out"});
  CHECK(mentions(report["notes"].dump(), "become the plain column oid"));
  CHECK(cluster_from_export(folder / "out").sql(all) == wanted);

  CHECK(table_in(same_as_server(cluster, kThorough))["tuples_removed"].number() == 1500);
  CHECK(cluster.sql(all) == wanted);
}

TEST_CASE("relations without rows do not hold a database's age back", "[short]") {
  // In 10, the partitioned table has a TOAST table. Before 12, all of these have a file number.
  Cluster cluster = cluster_with(fmt::format(
      "create view v as select 1 one; create type pair as (a int, b int); {}; {}",
      server_major() >= 10 ? "create table p(a int, b text) partition by range (a)" : "",
      spend_xids(50)));
  cluster.tool({"--check"});
  cluster.tool(kThorough);
  CHECK(cluster.number("select max(age(datfrozenxid)) from pg_database") < 10);
}

TEST_CASE("--full is refused before 12, and no other run proposes it", "[short]") {
  if (server_major() >= 12) SKIP("--full works from 12 on");
  const Cluster cluster = cluster_with(bloated(60'000));
  const std::string cause = "--full needs PostgreSQL 12 or later, and this cluster is of ";
  for (const Words& more : {Words{}, Words{"--dry-run"}, Words{"--estimate"}, Words{"--low-space"}})
    refused(cluster, cause + server_major_name(), Words{"--full"} + more);
  for (const Words& flags : {Words{"--estimate"}, Words{"--dry-run"}, Words{}}) {
    const Finished done = cluster.tool(flags);
    CHECK(mentions(done.out, "on PostgreSQL " + server_major_name()));
    CHECK_FALSE(mentions(done.out + done.err, "--full"));
  }
}

TEST_CASE("a major before 9.6 is refused, and one after 18 as not supported yet") {
  const Cluster cluster;
  write_file(cluster.path("PG_VERSION"), "9.5\n");
  refused(cluster, "\"9.5\" is not supported; 9.6 to 18 are");
  write_file(cluster.path("PG_VERSION"), "19\n");
  refused(cluster, "\"19\" is not supported yet; 9.6 to 18 are");
}

TEST_CASE("advice names the folders as the major does", "[short]") {
  const Cluster cluster;
  remove_path(cluster.path("pg_xact/0000"));
  const std::string problems = cluster.report({"--check"}, 3)["problems"].dump();
  CHECK(mentions(problems, server_major() >= 10 ? "pg_xact/0000" : "pg_clog/0000"));
  CHECK(mentions(problems, "In 9.6, pg_xact is named pg_clog.") == (server_major() < 10));
}

}  // namespace pgpvac::test
