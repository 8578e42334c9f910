// What --full makes of a table, its TOAST table and its btrees.
#include <fmt/core.h>

#include <set>

#include "support/skip.hpp"
#include "twin.hpp"

namespace pgpvac::test {

TEST_CASE("a table and its btrees of every sort shrink as under VACUUM FULL", "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  Cluster cluster = cluster_with(bloated(20000) + fmt::format(R"(
      alter table t add n numeric, add padded bpchar, add long text;
      update t set n = round(b % 3, a % 4), padded = rpad((b % 5)::text, 1 + a % 3) where a % 5 > 0;
      update t set long = (select {} from (select a i) x) where a % 50 = 1;
      create index on t(n); create index on t(padded); create index on t(long, a);
      create index on t((a::float8), long); create index on t(a, long) include (b);
      create index on t((a * 1.5), long); create index on t((b % 2 * -0.0::float8), d);
      create index on t((b % 7)) with (fillfactor = 50);
      create index on t(b desc nulls last, d) include (c);
      create index on t(lower(d)) with (fillfactor = 30) where b < 50;
      create index on t(b) /*13+ with (deduplicate_items = off)*/;
      create index on t(a) where false;
      delete from t where c % 3 = 0;)",
                                                              noise(80)));
  const Json table = table_in(same_as_vacuum_full(cluster, kFullT + Words{"-j", "3"}));
  CHECK(table["rewritten"].flag());
  CHECK(table["bytes_returned"].number() > 1'000'000);

  const Running server(cluster);
  CHECK(cluster.number("select count(*) from pg_visibility_map('t') where not all_frozen") == 0);
  CHECK(cluster.sql(R"(select relpages = pg_relation_size(oid) / 8192, relallvisible = relpages,
                              reltuples = (select count(*) from t)
                       from pg_class where relname = 't')") == "t|t|t");
  keeps_working(cluster, kRefill);
}

TEST_CASE("dropped columns lose their bytes and their TOAST values, and added ones keep theirs") {
  Cluster cluster = cluster_with(fmt::format(R"(
      create table t(a int primary key, small int2, body text, gone text, b int8, wide char(300),
                     c int, d int, e int) with (fillfactor = 70);
      insert into t select i, 1, {}, 'secret' || {}, 0, 'secret', 1, 2, 3 from generate_series(1, 400) i;
      update t set b = 1 where a % 3 = 0; update t set body = body || '!' where a % 4 = 0;
      delete from t where a % 5 = 0;
      alter table t drop small, drop gone, drop wide, add late int default 7;)",
                                             noise(100), noise(120)));
  same_as_vacuum_full(cluster, kFullT + Words{"--memory", "64kB"});
  const std::string toast =
      cluster.sql("select reltoastrelid::regclass from pg_class where relname = 't'");
  for (const std::string& relation : Words{"t", toast})
    CHECK_FALSE(mentions(content_of(cluster.file_of(relation)), "secret"));
  keeps_working(cluster, "update t set b = b + 1, body = body || '?'");
}

TEST_CASE("versions that a prepared transaction holds back stay, with their links") {
  Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b int, c int) with (fillfactor = 50); create index on t(c);
      insert into t select i, 0, i from generate_series(1, 3000) i;
      delete from t where a % 2 = 0; update t set b = 1 where a % 3 = 0;
      begin; select txid_current(); prepare transaction 'old';
      update t set b = 2 where a % 3 = 0; update t set b = 3 where a % 9 = 0;
      update t set c = -c where a % 5 = 0; delete from t where a % 7 = 0;)");
  const std::string links = R"(
      with item as (
          select format('(%s,%s)', n, lp)::tid place, t_ctid, t_xmin, t_xmax, t_data, t_infomask2
          from generate_series(0, pg_relation_size('t')::int / 8192 - 1) n,
               heap_page_items(get_raw_page('t', n)) where lp_flags = 1)
      select count(*), sum(hashtext(concat(old.t_data, new.t_data, old.t_infomask2 & 16384)))
      from item old join item new on new.place = old.t_ctid and new.t_xmin = old.t_xmax
      where old.place <> new.place
        and old.t_xmax::text::int > (select transaction::text::int from pg_prepared_xacts))";
  const std::string before = cluster.sql("create extension pageinspect;" + links);
  const std::string rows_before = row_contents(cluster);

  const Json table = table_in(cluster.report(kFullT));
  CHECK(table["tuples_not_removable"].number() > 1000);
  const Running server(cluster);
  CHECK(cluster.sql(links) == before);
  CHECK(row_contents(cluster) == rows_before);
  cluster.sql("rollback prepared 'old'");
  keeps_working(cluster, "update t set b = 4");
}

TEST_CASE(
    "partitions, materialized views, unlogged and empty tables in a tablespace are rewritten") {
  Cluster cluster;
  cluster.sql(fmt::format(R"(
      create tablespace far location '{}';
      create table t(a int primary key, b text) partition by range (a);
      create table near partition of t for values from (0) to (5000);
      create table far partition of t for values from (5000) to (10000) tablespace far;
      insert into t select i, md5(i::text) from generate_series(0, 9999) i;
      create materialized view seen as select * from t; create unique index on seen(a);
      create materialized view unseen as select * from t with no data;
      create unlogged table loose(a int primary key, b text); insert into loose table t;
      create table empty(a int primary key, b text);
      delete from t where a % 4 > 0; delete from loose where a % 4 > 0;
      refresh materialized view concurrently seen;)",
                          cluster.folder("far")));
  const Words others{"-t", "seen", "-t", "unseen", "-t", "loose", "-t", "empty"};
  const Json report =
      same_as_vacuum_full(cluster, kFullT + others, "vacuum full t, seen, loose, empty");
  for (const Json& table : report["tables"].items()) CHECK(table["rewritten"].flag());
  CHECK(mentions(cluster.file_of("far"), "pg_tblspc"));

  // After a crash, an unlogged table starts again from the init forks of its new files.
  cluster.start();
  cluster.stop(Shutdown::immediate);
  CHECK(cluster.number("insert into loose values (1); select count(*) from loose where a >= 0") ==
        1);
}

// Both the measuring and the rewrite ask whether the commit log was wiped, and between the two the
// cluster has got new files. The limit only keeps a fault from hanging the test.
TEST_CASE("tables with rows of a transaction that died in a crash are measured and rewritten") {
  Cluster cluster = cluster_with(bloated(4000));
  cluster.start();
  {
    const Session doomed = cluster.connect();
    doomed.sql("begin; insert into t values (0)");
    cluster.sql("checkpoint");
    cluster.stop(Shutdown::immediate);
  }
  const Json report = cluster.report(
      {"--recover", "--full", "-d", "postgres", "--schema", "public", "--time-limit", "1min"});
  CHECK(table_in(report)["rewritten"].flag());
  CHECK(cluster.number("select count(*) from t") == 2000);
}

TEST_CASE("the result is the same for any number of workers, and with --low-space") {
  const Cluster source = cluster_with(bloated(40000));
  std::set<std::string> digests;
  for (const Words& flags : {Words{"-j", "1"}, Words{"-j", "4"}, Words{"-j", "3", "--low-space"}}) {
    Cluster cluster = source.clone();
    cluster.tool(kFullT + Words{"--no-wal"} + flags);
    const Running server(cluster);
    std::string bytes;
    for (const char* relation : {"t", "t_a_idx", "t_b_idx", "t_c_idx", "t_d_idx"})
      bytes += content_of(cluster.file_of(relation));
    digests.insert(fmt::format("{} {}", bytes.size(), std::hash<std::string>()(bytes)));
  }
  CHECK(digests.size() == 1);
}

TEST_CASE("--only-indexes rebuilds btrees without their dead entries, and leaves the table") {
  Cluster cluster = cluster_with(bloated(20000) +
                                 "create index on t using hash(b); vacuum t;"
                                 "delete from t where a % 10 > 1");
  const Words kept{cluster.file_of("t"), cluster.file_of("t_b_idx1")};
  const Words before{content_of(kept[0]), content_of(kept[1])};
  Cluster copy = cluster.clone();
  cluster.tool(kFullT + Words{"--only-indexes"});
  CHECK((Words{content_of(kept[0]), content_of(kept[1])} == before));
  same_as_vacuum_full(copy, kFullT + Words{"--only-indexes"}, "reindex table t");
  keeps_working(copy, kRefill);
}

}  // namespace pgpvac::test
