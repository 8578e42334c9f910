// psql runs an export's script on a fresh server, which must then hold what the old one did.
#include <fmt/core.h>

#include "samples.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// A fresh cluster, running, in which an export was loaded.
struct Loaded {
  Cluster cluster;
  std::string warnings;
  std::string notes;  // of the export's report

  std::string sql(const std::string& script) { return cluster.sql(script); }
};

Loaded export_and_load(const Cluster& old, int expected_exit = 0, const Words& flags = {},
                       const ClusterOptions& options = {}) {
  const std::string out = old.folder("out");
  const Json report = old.report(Words{"-d", "postgres", "--export", out} + flags, expected_exit);
  Cluster fresh(options);
  fresh.start();
  const Finished psql =
      attempt({.words = Words{server_program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-v",
                              "var=oops", "-f", "postgres.sql"} +
                        fresh.address() + Words{"postgres"},
               .directory = out});
  INFO(content_of(out + "/postgres.sql"));
  INFO(psql.err);
  REQUIRE(psql.exit_code == 0);
  return {std::move(fresh), psql.err, report["notes"].dump()};
}

// Each table's name and its own rows.
const std::string kAllRows = R"sql(
    select c.oid::regclass::text collate "C", query_to_xml(format(
      'select x::text collate "C" from only %s x order by 1', c.oid::regclass), false, true, '')
    from pg_class c where c.oid >= 16384 and relkind in ('r', 'm') order by 1)sql";

const std::string kAllColumns = R"sql(
    select attrelid::regclass::text collate "C", attname, format_type(atttypid, atttypmod), 
           (select collname from pg_collation where oid = attcollation)
    from pg_attribute join pg_class c on c.oid = attrelid
    where attrelid >= 16384 and relkind in ('r', 'm', 'c', 'p') and attnum > 0 and not attisdropped order by 1, attnum)sql";

void check_same(Cluster& old, Loaded& loaded) {
  const Running server(old);
  CHECK(loaded.sql(kAllRows) == old.sql(kAllRows));
  CHECK(loaded.sql(kAllColumns) == old.sql(kAllColumns));
  INFO(loaded.warnings);
  CHECK(loaded.warnings.empty());
}

}  // namespace

TEST_CASE("the script makes the types and tables as they were", "[short]") {
  if (!has_extension("hstore")) SKIP("this server has no hstore");
  Cluster old = cluster_with(R"sql(
    create schema ext; create extension hstore schema ext; create extension ltree;
    create schema s;
    create type s.mood as enum ('sad', 'ok'); alter type s.mood add value 'first' before 'sad';
    create domain code as varchar(5) not null check (value <> '');
    create type pair as (n numeric(4, 1), gone int, m s.mood[], c code); alter type pair drop attribute gone;
    create type span as range (subtype = text, collation = "C");
    create type unused as enum ();
    create table part(id serial, label text collate "C", twice int /*12+ generated always as (id * 2) stored*/);
    create table modifiers(a varchar(3), b char(2), c bpchar, d "char", e bit(2), f "bit", g varbit(4), h numeric(8, 2),
      i time(1), j timetz(0), k timestamp(3), l timestamptz(2)[], m interval(2), n interval year to month,
      o interval day to second(1), p name, q money, r box[], s information_schema.sql_identifier);
    create table whole(p pair, list pair[], r span, h ext.hstore, path ltree, own regclass, kind regtype[], x xml, inner_row part);
    create table no_columns();
    insert into part(label) values ('a'), ('b');
    insert into modifiers values ('abc', 'x', 'y ', 'z', '10', '101', '1', 1.5, '1:02:03.4', '1:00+02', '2020-01-01',
      '{2020-01-01}', '1.23 s', '1 year', '1 day', 'n', 12.34, '{(1,1),(0,0);(2,2),(1,1)}', 'i');
    insert into whole select '(1.5,{first},abc)', '{"(2,,x)"}', '[a,b)', 'a=>1', 'a.b', 'no_columns', '{pair,0}', '<a/>b', part from part;
    insert into no_columns select from generate_series(1, 2);
    create materialized view summary as select count(*) from part;
    create sequence s.falling increment -2 maxvalue 100 start 50; create table s.empty(a int);
    select lo_from_bytea(4242, decode(repeat('ab', 5000), 'hex')))sql");
  if (server_major() >= 14)
    old.sql("create table spans as select '{[a,b),[c,d)}'::span_multirange");
  Loaded loaded = export_and_load(old);
  check_same(old, loaded);
  CHECK(loaded.sql("select enum_range(null::s.mood), to_regtype('unused')") == "{first,sad,ok}|");
  CHECK(loaded.sql("select nextval('part_id_seq'), nextval('s.falling'), nextval('s.falling')") ==
        "3|50|48");
  CHECK(loaded.sql("select lo_get(4242) = decode(repeat('ab', 5000), 'hex')") == "t");
}

TEST_CASE("a parent shows the rows of its partitions and children") {
  Cluster old = cluster_with(R"sql(
    create table t(id int, name text collate "C", of regclass) partition by range (id);
    create table low partition of t for values from (0) to (10) partition by list (id);
    create table one partition of low for values in (1);
    create table high(name text collate "C", of regclass, id int);
    alter table t attach partition high default;
    insert into t values (1, 'a', 'low'), (20, 'b', 'high');
    create table parent(a int); create table child(b int) inherits (parent);
    insert into parent values (1); insert into child values (2, 3))sql");
  Loaded loaded = export_and_load(old);
  CHECK(loaded.sql("select tableoid::regclass, * from t order by id") ==
        "one|1|a|low\nhigh|20|b|high");
  CHECK(loaded.sql("select tableoid::regclass, * from parent order by a") == "parent|1\nchild|2");
  CHECK(loaded.warnings.empty());
  CHECK(mentions(loaded.notes, "inherit from their parent"));
}

TEST_CASE("names and labels stay data in the script") {
  std::string script;
  for (const std::string name : {"a\"b'c", "x\n\\! echo oops\n", "back\\slash :var :'var' `id`",
                                 "$$; -- /* (a.b, c)", "\r\t\"é\" \\.", "stdin"}) {
    script += fmt::format(R"sql(
        create schema {0}; create type {0}.e as enum ({1}); alter type {0}.e rename to {2};
        create table {0}.{0}({0} {0}.{2}, own regclass, id serial);
        insert into {0}.{0} select {1}, oid from pg_class where relname = {1};)sql",
                          sql_identifier(name), sql_literal(name), sql_identifier(name + "_type"));
  }
  Cluster old = cluster_with(script);
  Loaded loaded = export_and_load(old);
  check_same(old, loaded);
  CHECK(loaded.sql("select count(*) from pg_sequences where last_value = 1") == "6");
}

TEST_CASE("a database in another encoding loads into its own and into UTF8") {
  const std::string encoding = GENERATE("LATIN1", "EUC_JP");
  const ClusterOptions options{.initdb_flags = {"--encoding", encoding, "--locale", "C"}};
  const std::string word = encoding == "LATIN1" ? "Zoë" : "日本語";
  Cluster old = cluster_with(fmt::format(R"sql(
      set client_encoding = utf8;
      create type e as enum ('{0}');
      create table "{0}"("{0}" varchar(3), e e, j jsonb);
      insert into "{0}" values ('{0}', '{0}', '["{0}"]'))sql",
                                         word),
                             options);
  Loaded loaded = export_and_load(old, 0, {}, encoding == "LATIN1" ? ClusterOptions{} : options);
  CHECK(loaded.sql(fmt::format(R"(set client_encoding = utf8; select "{0}", e, j from "{0}")",
                               word)) == fmt::format(R"({0}|{0}|["{0}"])", word));
}

TEST_CASE("what cannot be made becomes text, and the script says so", "[short]") {
  if (server_major() < 12) SKIP("its sample reads catalogs that came with 12");
  Cluster old = cluster_with(R"sql(
    create extension cube;
    create function f() returns int language sql as 'select 1';
    create collation own from "C";
    create table source as select i as a, i as b from generate_series(1, 9) i;
    create statistics s on a, b from source; analyze source;
    create table t as select 1 as id, '(1,2)'::cube as place, 'f'::regproc as code, 'x' collate own as word,
      (select ev_action from pg_rewrite limit 1) as tree, stxdndistinct as counts, (select a from pg_am a where oid = 2) as method
      from pg_statistic_ext_data)sql");
  if (server_major() >= 18)
    old.sql("alter table t add later int generated always as (id + 1) virtual");
  Loaded loaded = export_and_load(old, 3);
  CHECK(loaded.sql("select id, place, code, word, (method).amname from t") == "1||public.f|x|heap");
  const std::string opaque = "select md5(tree::text), md5(counts::bytea) from t";
  CHECK(loaded.sql(opaque) == old.sql(opaque));
  CHECK(mentions(loaded.warnings, R"(column "code" of "public"."t" stays text)"));
  CHECK(mentions(loaded.warnings, R"(column "word" of "public"."t" has the default collation)"));
  CHECK(mentions(loaded.notes, R"(text in place of the type \"cube\")"));
  CHECK(mentions(loaded.notes, "have no stored values: ") == (server_major() >= 18));
}

TEST_CASE("the script loads what remains when types are lost or built on themselves") {
  Cluster old = cluster_with(R"sql(
    create type mood as enum ('sad', 'ok'); create domain lost as int; create domain circular as int;
    create table t(id int, m mood, l lost, c circular, v varchar(9), w text);
    insert into t values (1, 'ok', 2, 3, 'long', 'a'), (2, 'sad', null, null, 'x', 'b');
    update pg_type set typbasetype = oid where typname = 'circular';
    delete from pg_type where typname in ('mood', 'lost');
    update pg_attribute set atttypmod = 6 where attrelid = 't'::regclass and attname = 'v')sql");
  Loaded loaded = export_and_load(old, 3);
  CHECK(loaded.sql("select * from t") == "1|ok||||a\n2|sad|||x|b");
  CHECK(mentions(loaded.notes, "it has no row in pg_type"));
  CHECK(mentions(loaded.notes, R"(the type \"circular\")"));
}

TEST_CASE("the script makes a table as --columns gives it") {
  Cluster old = cluster_with(R"sql(
    create schema s; create type s.mood as enum ('ok'); create extension hstore;
    create table t(a int2, b text, c s.mood[], d hstore, e numeric);
    insert into t values (1, 'secret', '{ok}', 'k=>v', 1.5);
    drop extension hstore cascade)sql");
  Loaded loaded = export_and_load(
      old, 0,
      {"-t", "t", "--columns", "xmin smallint, - text, \"C\" mood[], d hstore, e decimal(3, 2)"});
  CHECK(loaded.sql(R"(select xmin_1, "C"[1], pg_typeof("C"), d->'k', e from t)") ==
        "1|ok|s.mood[]|v|1.50");
}

TEST_CASE("rows that were added to PostGIS's own table are kept", "[short]") {
  Cluster old;
  if (!has_extension("postgis")) SKIP("this server has no PostGIS");
  old.sql(R"sql(
    create extension postgis;
    insert into spatial_ref_sys select 990000, 'own', 1, srtext, proj4text from spatial_ref_sys where srid = 4326;
    create table t(a geography(Point, 990000), b geometry(MultiPointZM), c geometry[]);
    insert into t values ('SRID=990000;POINT(1 2)', 'MULTIPOINT(1 2 3 4)', '{POINT(1 2):POINT(3 4)}'))sql");
  Loaded loaded = export_and_load(old);
  check_same(old, loaded);
}

}  // namespace pgpvac::test
