// Which relations a run covers, and where it finds them.
#include <algorithm>
#include <set>

#include "support/integration.hpp"

namespace pgpvac::test {
namespace {

using Names = std::set<std::string>;

// database.schema.name of the users' tables in a plan, with "toast" for all their TOAST tables.
Names selected(const Cluster& cluster, const Words& flags) {
  Names names;
  for (const Json& table : cluster.report(flags + Words{"--dry-run"})["tables"].items()) {
    if (table["oid"].number() < 16384) continue;
    const std::string schema = table["schema"].text();
    names.insert(schema == "pg_toast"
                     ? "toast"
                     : table["database"].text() + "." + schema + "." + table["name"].text());
  }
  return names;
}

}  // namespace

TEST_CASE("selection flags, with SQL's quoting") {
  Cluster cluster;
  {
    const Running server(cluster);
    cluster.sql("create table old(a int);" + spend_xids(2000) + R"(
        create schema "My Schema"; create table "My Schema"."a.b"(a int);
        create table "Odd ""Name"(a int); create table zoë(a int); create table doc(body text);
        create table parts(a int) partition by list(a);
        create table part1 partition of parts for values in (1);
        create table inner_parts partition of parts default partition by hash(a);
        create table "My Schema".part2 partition of inner_parts for values with (modulus 1, remainder 0);
        create database "other db")");
    cluster.sql("create table zoë(a int)", "other db");
  }
  const auto in_postgres = [&](const Words& flags) {
    return selected(cluster, Words{"-d", "postgres"} + flags);
  };
  CHECK(in_postgres({"-t", "OLD"}) == Names{"postgres.public.old"});
  CHECK(in_postgres({"-t", R"(Public."Odd ""Name")", "-t", R"("My Schema"."a.b")"}) ==
        Names{"postgres.public.Odd \"Name", "postgres.My Schema.a.b"});
  CHECK(in_postgres({"-t", "parts"}) == Names{"postgres.public.part1", "postgres.My Schema.part2"});
  CHECK(selected(cluster, {"-d", "other db"}) == Names{"other db.public.zoë"});
  CHECK(selected(cluster, {"-d", "other db", "-t", "zoë"}) == Names{"other db.public.zoë"});
  CHECK(selected(cluster, {"--rel", "16384"}) == Names{"postgres.public.old"});

  const Names in_my_schema{"postgres.My Schema.a.b", "postgres.My Schema.part2"};
  CHECK(in_postgres({"--schema", R"("My Schema")"}) == in_my_schema);
  CHECK(in_postgres({"--exclude-schema", "public"}) == in_my_schema);
  for (const char* mode : {"--dry-run", "--check"}) {
    const auto notes = [&](const char* schema) {
      return cluster.report({mode, "-t", "old", "--exclude-schema", schema})["notes"].dump();
    };
    CHECK(mentions(notes("publik"), "left nothing out"));
    CHECK(mentions(notes("publik"), "Did you mean public?"));
    CHECK_FALSE(mentions(notes(R"("My Schema")"), "left nothing out"));
    const Json refused = cluster.report({mode, "-t", "absent", "--exclude-schema", "publik"}, 1);
    CHECK(mentions(refused["notes"].dump(), "left nothing out"));
  }
  CHECK(selected(cluster, {"--min-xid-age", "1500"}) == Names{"postgres.public.old"});
  CHECK(selected(cluster, {"--min-mxid-age", "1"}).empty());

  CHECK(in_postgres({"-t", "doc"}) == Names{"postgres.public.doc", "toast"});
  CHECK(in_postgres({"-t", "doc", "--no-process-toast"}) == Names{"postgres.public.doc"});
  CHECK(in_postgres({"-t", "doc", "--no-process-main"}) == Names{"toast"});
  CHECK(cluster.report({"-d", "postgres", "-t", "old", "--rel", "16384"})["tables"].size() == 1);
}

TEST_CASE("TOAST, partitions, materialized views and unlogged tables") {
  Cluster cluster = cluster_with(bloated(4000, "unlogged") + R"(
      create table doc(id int primary key, body text);
      alter table doc alter body set storage external;
      insert into doc select i, repeat(md5(i::text), 200) from generate_series(1, 200) i;
      update doc set body = body || '!' where id % 2 = 0;
      create table parts(a int primary key) partition by hash(a);
      create table part0 partition of parts for values with (modulus 2, remainder 0);
      create table part1 partition of parts for values with (modulus 2, remainder 1);
      insert into parts select generate_series(1, 3000);
      create materialized view summary as select a from parts; create unique index on summary(a);
      delete from parts where a % 5 = 0; refresh materialized view concurrently summary;
      create table unindexed as select generate_series(1, 3000) a; delete from unindexed where a < 900;
      create view plain_view as select 1; create sequence counter)");
  const Json report = same_as_server(cluster, kThorough + Words{"-j", "4"});
  CHECK(table_in(report, "summary")["tuples_removed"].number() == 600);
  const Words names = report["tables"].texts("name");
  const auto doc = std::find(names.begin(), names.end(), "doc");
  REQUIRE(doc + 1 < names.end());
  CHECK(doc[1] == "pg_toast_" + std::to_string(table_in(report, "doc")["oid"].number()));
  keeps_working(cluster, kRefill + "; update doc set body = body || '?'");
}

TEST_CASE("with no flag, every database is left with nothing to do, oldest tables first") {
  const std::string churn = R"(
      do $$ begin for i in 1..60 loop
        execute format('create table small%s as select generate_series(1, 50) a', i);
        execute format('create index on small%s(a); delete from small%1$s where a > 9', i);
        commit;
        if i % 2 = 0 then execute format('drop table small%s', i); end if;
      end loop; end $$)";
  Cluster cluster;
  {
    const Running server(cluster);
    cluster.sql("create database second; create role visitor; drop role visitor;" + churn);
    cluster.sql(churn, "second");
  }
  const std::uint32_t horizon = next_xid(cluster);
  const Json report = cluster.report();
  stopped_cleanly(cluster);

  const Words databases = report["tables"].texts("database");
  CHECK(Names(databases.begin(), databases.end()) ==
        Names{"postgres", "second", "template0", "template1"});
  const Words names = report["tables"].texts("name");
  CHECK(std::count(names.begin(), names.end(), "pg_authid") == 1);
  CHECK(std::count(names.begin(), names.end(), "pg_class") == 4);
  CHECK(std::find(names.begin(), names.end(), "small1") <
        std::find(names.begin(), names.end(), "small59"));

  const Running server(cluster);
  for (const char* database : {"postgres", "second"}) {
    CAPTURE(database);
    CHECK(cluster
              .sql(R"(select relname from pg_class where relkind in ('r', 't')
                         and (reltuples < 0 or relallvisible < relpages * 0.97))",
                   database)
              .empty());
    CHECK(cluster.number(R"(select min(relfrozenxid::text::bigint) from pg_class
                            where relname like 'small%' and relkind = 'r')",
                         database) == horizon);
    sound(cluster, database);
  }
  cluster.sql("create database third template template0");
  sound(cluster, "third");
}

TEST_CASE("tables, indexes and databases in tablespaces", "[short]") {
  Cluster cluster;
  {
    const Running server(cluster);
    cluster.sql("create tablespace near location '" + cluster.folder("near") +
                "'; create tablespace far location '" + cluster.folder("far away") +
                "'; create database moved tablespace near");
    cluster.sql(bloated(4000) + R"(
        alter index t_a_idx set tablespace far; alter index t_b_idx set tablespace pg_default;
        create table u tablespace far as select * from t; delete from u where a > 1000)",
                "moved");
  }
  const Json report = same_as_server(cluster, kThorough, {.database = "moved"});
  CHECK(table_in(report, "u")["pages_truncated"].number() > 0);
}

TEST_CASE("rewritten catalogs and tables are found by their new file numbers", "[short]") {
  Cluster cluster = cluster_with(bloated(4000) + R"(
      vacuum full pg_class; vacuum full pg_attribute; vacuum full pg_database;
      vacuum full pg_index; vacuum full pg_namespace; vacuum full pg_am; vacuum full t;
      delete from t where a < 1000; create table gone(a int); drop table gone)");
  const std::string file_number = cluster.sql("select pg_relation_filenode('t')");
  REQUIRE(file_number != "16384");
  write_file(parent_path(cluster.file_of("t")) + "/99999", "a stray file");
  CHECK(table_in(cluster.report({"--rel", file_number, "--dry-run"}))["oid"].number() == 16384);
  remove_path(parent_path(cluster.file_of("t")) + "/99999");

  const Json report = same_as_server(cluster, kThorough);
  CHECK(table_in(report)["tuples_removed"].number() == 500);
  CHECK(report["ages"]["xid_after"].number() <= 1);
}

}  // namespace pgpvac::test
