// The swap, and system catalogs.
#include <fmt/core.h>

#include "support/skip.hpp"
#include "twin.hpp"

namespace pgpvac::test {

TEST_CASE("every table of a cluster is rewritten, mapped and shared catalogs too", "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  // The names are long, so that the swaps split pages of pg_class's indexes.
  Cluster cluster = cluster_with(R"(
      select lo_from_bytea(100000 + i, repeat(md5(i::text), 100)::bytea) from generate_series(1, 50) i;
      select lo_unlink(100000 + i) from generate_series(1, 40) i;
      do $$ begin for i in 1..60 loop
          execute format('create table %I(a int primary key, b text)', repeat('t', 50) || i);
          execute format('insert into %I values (%s)', repeat('t', 50) || i, i);
      end loop; end $$;)",
                                 {.settings = {{"track_commit_timestamp", "on"}}});
  const std::string files = "select pg_relation_filenode(oid) from pg_class where relam > 0";
  const std::string objects =
      "select sum(hashtext(lo_get(oid)::text)) from pg_largeobject_metadata";
  cluster.start();
  const std::string old_files = cluster.sql(fmt::format("select array({})", files));
  const std::string before = row_contents(cluster) + cluster.sql(objects);
  cluster.stop();

  const std::uint32_t first_swap = next_xid(cluster);
  const Json report = cluster.report({"--full", "--min-bloat", "0"});
  CHECK(report["ages"]["xid_after"].number() == next_xid(cluster) - first_swap);
  stopped_cleanly(cluster);
  cluster.tool({"--check"});

  const Running server(cluster);
  CHECK(cluster.sql(fmt::format("select array({}) && '{}'", files, old_files)) == "f");
  CHECK(row_contents(cluster) + cluster.sql(objects) == before);
  CHECK(
      cluster.number("select count(*) from pg_class where relfrozenxid::text::int between 1 and " +
                     std::to_string(first_swap - 1)) == 0);
  for (const char* database : {"postgres", "template1"}) sound(cluster, database);
  cluster.sql("create database copied template template0; create table later(a int primary key)");
}

TEST_CASE("the swap is a committed transaction, also on a new page of the commit log") {
  Cluster cluster = cluster_with(bloated(1000) + "checkpoint");
  jump_to_xid(cluster, 3 * 32768);
  cluster.configure({{"track_commit_timestamp", "on"}});
  cluster.sql("select 1");
  const std::string swap = std::to_string(next_xid(cluster));
  cluster.tool(kFullT);
  CHECK(cluster.sql(fmt::format(R"(
            select xmin, txid_status({}), pg_xact_commit_timestamp(xmin) > now() - interval '1h'
            from pg_class where relname = 't')",
                                swap)) == swap + "|committed|t");
}

TEST_CASE("a TOAST table that is named before its owner is swapped once") {
  Cluster cluster = cluster_with("create table t(a int, b text); insert into t values (1, 'one')");
  const std::string toast =
      cluster.sql("select reltoastrelid::regclass from pg_class where relname = 't'");
  CHECK(cluster.report(Words{"-t", toast} + kFullT)["tables"].size() == 2);
  CHECK(cluster.sql("reindex table pg_class; table t") == "1|one");
}

TEST_CASE("after the OID counter has wrapped around, no number of a dropped file is taken") {
  // Each table is a step of its own, so the first one's files are gone when the second needs some.
  Cluster cluster = cluster_with(R"(
      create table t as select generate_series(1, 50000) a; create table u as table t)");
  const std::string files =
      "select array_agg(relfilenode) from pg_class where relname in ('t', 'u')";
  const std::string before = cluster.sql(files);
  output_of({server_program("pg_resetwal"), "-o", "16384", "-D", cluster.data()});
  cluster.tool(kFullT + Words{"-t", "u", "--low-space"});
  CHECK(cluster.sql(fmt::format("select ({}) && '{}'", files, before)) == "f");
  CHECK(cluster.number("select count(*) from t join u using (a)") == 50000);
}

TEST_CASE("at the stop limit, the tables are frozen first") {
  Cluster cluster = cluster_with(bloated(5000));
  const std::string before = row_contents(cluster);
  jump_to_stop_limit(cluster);

  // One table alone does not free any XID.
  const Json one = cluster.report(kFullT, 3);
  CHECK(mentions(one["problems"].find("code", "rewrite_skipped")["message"].text(), "no XID"));

  const Json all = cluster.report({"--full"});
  CHECK(table_in(all)["rewritten"].flag());
  CHECK(all["ages"]["xid_before"].number() > 2'000'000'000);
  CHECK(all["ages"]["xid_after"].number() < 1000);
  CHECK(row_contents(cluster) == before);
  keeps_working(cluster, kRefill);
}

}  // namespace pgpvac::test
