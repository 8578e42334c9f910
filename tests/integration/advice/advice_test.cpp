// Each test damages a cluster, carries out the advice of --check word for word, and has the server
// judge the result.
#include <filesystem>
#include <map>

#include "following.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kLongText =
    "(select string_agg(md5(i || '-' || j), '') from generate_series(1, 200) j)";

std::string toast_table_of(Cluster& cluster, const std::string& table) {
  return cluster.sql(fmt::format(
      "select reltoastrelid::regclass from pg_class where oid = '{}'::regclass", table));
}

// In one run of the server, and by each relation's SCHEMA.NAME.
std::map<std::string, std::string> files_of(Cluster& cluster, const Words& relations) {
  const Running server(cluster);
  std::map<std::string, std::string> files;
  for (const std::string& relation : relations) files[relation] = cluster.file_of(relation);
  return files;
}

}  // namespace

TEST_CASE("every index of the catalogs is rebuilt by its advice, although nobody can connect",
          "[short]") {
  Cluster cluster;
  cluster.start();
  // With PGPVAC_EXHAUSTIVE, each index of a catalog and of its TOAST table.
  const Words indexes =
      cluster.connect().lines(fmt::format(R"(
      select n.nspname || '.' || relname from pg_class join pg_namespace n on n.oid = relnamespace
      where relkind = 'i' and relname <> 'pg_event_trigger_evtname_index' and ({} or relname in ('pg_class_oid_index', 'pg_authid_rolname_index',
        'pg_database_oid_index', 'pg_attribute_relid_attnum_index', 'pg_opclass_oid_index', 'pg_toast_2618_index'))
      order by relname not like 'pg\_class\_%', 1)",
                                          std::getenv("PGPVAC_EXHAUSTIVE") != nullptr));
  const auto files = files_of(cluster, indexes);
  cluster.stop();
  for (const auto& [index, file] : files) fill_with_zeros(file);
  // Without these caches, each session has to read the catalogs.
  remove_path(cluster.path("global/pg_internal.init"));
  remove_path(parent_path(files.at("pg_catalog.pg_class_oid_index")) + "/pg_internal.init");

  const Json report = cluster.report({"--check", "-d", "postgres"}, 3);
  for (const std::string& index : indexes) follow(cluster, advice_on(report, index));
  is_sound_again(cluster);
}

TEST_CASE("the index that REINDEX itself reads is rebuilt another way") {
  Cluster cluster;
  fill_with_zeros(cluster.file_of("pg_event_trigger_evtname_index"));
  follow(cluster,
         advice_on(cluster.report({"--check"}, 3), "pg_catalog.pg_event_trigger_evtname_index"));
  is_sound_again(cluster);
}

TEST_CASE("advice reaches a database that takes no connections, whatever its names") {
  Cluster cluster;
  cluster.start();
  const std::string database = "it's $closed `x`";
  cluster.sql(fmt::format(R"(create database "{}")", database));
  cluster.sql(
      R"(create schema "a'b\n"; create table "a'b\n"."$HOME;"(a int constraint "k `x`" primary key))",
      database);
  const std::string index = cluster.file_of(R"("a'b\n"."k `x`")", database);
  cluster.sql(fmt::format(R"(alter database "{}" allow_connections false)", database));
  const std::string template0 =
      cluster.sql("select oid from pg_database where datname = 'template0'");
  cluster.stop();
  fill_with_zeros(index);
  fill_with_zeros(cluster.path("base/" + template0 + "/2662"));  // pg_class_oid_index

  const Json report = cluster.report({"--check"}, 3);
  for (const std::string& name : {database, std::string("template0")})
    follow(cluster, report["problems"].find("database", name)["advice"].text());
  is_sound_again(cluster);
}

TEST_CASE("each kind of relation does without its missing file", "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(R"(
      create table plain(a int primary key); insert into plain select generate_series(1, 100);
      create table kept(id serial primary key, a int); insert into kept(a) select generate_series(1, 100);
      create table counted(id /*10+ int generated always as identity (start 7)*/ /*<10 serial*/, a int);
      create materialized view summary as table kept; create index on summary(id);
      create unlogged table fleeting as table kept; analyze)");
  const Words relations{"public.plain",          "public.summary",  "public.kept_id_seq",
                        "public.counted_id_seq", "public.fleeting", "pg_catalog.pg_statistic",
                        "pg_catalog.pg_policy"};
  const auto files = files_of(cluster, relations);
  cluster.stop();
  for (const auto& [relation, file] : files) {
    if (relation == "public.counted_id_seq") {
      overwrite(file, 0, "no page's header looks like this");
    } else {
      remove_path(relation == "public.fleeting" ? file + "_init" : file);
    }
  }

  const Json report = cluster.report({"--check"}, 3);
  for (const auto& [relation, file] : files) {
    const std::string advice = advice_on(report, relation);
    CHECK(mentions(advice, "TRUNCATE") == (relation == "public.plain"));
    follow(cluster, advice);
  }
  is_sound_again(cluster);
  CHECK(cluster.sql(R"(
      select setval('kept_id_seq', 100); insert into kept(a) values (0); /*<10 select setval('counted_id_seq', 6);*/ insert into counted(a) values (0); analyze;
      select (select count(*) from plain), (select count(*) from summary),
             (select count(*) from fleeting), (select max(id) from kept), (select id from counted))") ==
        "0|100|100|101|7");
}

TEST_CASE("a lost value is named by its column and its row's key, and set anew", "[short]") {
  Cluster cluster;
  cluster.start();
  cluster.sql(fmt::format(R"(
      create table keyed(other int unique, "The Body" text, id int8 primary key, more jsonb not null);
      insert into keyed select i, {0}, -i, to_jsonb({0}) from generate_series(1, 3) i;
      create table compound(body text not null, name text, day date, at timestamptz, tag uuid, unique (tag, at, name, day));
      insert into compound select {0}, E'it''s\n' || i, date '1999-12-31' + i,
        timestamptz '1999-12-31 23:59:59.25+00' + i * interval '0.5 s', md5(i::text)::uuid from generate_series(1, 3) i;
      create table keyless(n numeric unique, body text);
      insert into keyless select i, {0} from generate_series(1, 3) i;
      insert into keyless values (4, 'short'))",
                          kLongText));
  const auto files =
      files_of(cluster, {toast_table_of(cluster, "keyed"), toast_table_of(cluster, "compound"),
                         toast_table_of(cluster, "keyless")});
  cluster.sql("vacuum");
  cluster.stop();
  for (const auto& [toast, file] : files) remove_path(file);
  const Json missing = cluster.report({"--check"}, 3);
  for (const auto& [toast, file] : files) follow(cluster, advice_on(missing, toast));

  const Json lost = cluster.report({"--check"}, 3);
  CHECK(mentions(lost.dump(), R"(column \"The Body\" of the row with \"id\" = -2)"));
  CHECK(mentions(lost.dump(), R"(\"at\" = '1999-12-31 23:59:59.750000+00')"));
  CHECK(mentions(lost.dump(), "ctid = '(0,3)'"));
  cluster.start();
  for (const Json& problem : lost["problems"].items()) {
    if (problem["code"].text() == "toast_value") follow(cluster, problem["advice"].text());
  }
  CHECK(cluster.sql(R"(select (select count(*) from keyed where "The Body" is null and more = '{}'),
      (select count(*) from compound where body = ''), (select string_agg(body, '') from keyless))") ==
        "3|3|short");
  cluster.stop();
  is_sound_again(cluster);
}

TEST_CASE("a damaged page of a TOAST table costs a value, and not its row") {
  Cluster cluster;
  cluster.sql(
      fmt::format("create table t(id int primary key, body text); insert into t select i, {} "
                  "from generate_series(1, 10) i",
                  kLongText));
  const std::string toast = toast_table_of(cluster, "t");
  overwrite(cluster.file_of(toast), 8192 + 5000, "damage");
  const Json report = cluster.report({"--check"}, 3);
  follow(cluster, advice_on(report, toast));
  follow(cluster, advice_on(report, "public.t"));
  is_sound_again(cluster);
  CHECK(cluster.sql("select count(*), sum(length(body)) from t") == "10|57600");
}

TEST_CASE("a damaged table's advice gives up only the lost rows") {
  Cluster cluster;
  cluster.sql("create table t(a int primary key); insert into t select generate_series(1, 678)");
  const std::string file = cluster.file_of("t");  // three pages of 226 rows
  SECTION("a file that ends inside a page") {
    std::filesystem::resize_file(file, 2 * 8192 + 1000);
  }
  SECTION("a page with a wrong checksum") {
    overwrite(file, 2 * 8192 + 5000, "damage");
  }
  follow(cluster, advice_on(cluster.report({"--check"}, 3), "public.t"));
  is_sound_again(cluster);
  CHECK(cluster.sql("select count(*), max(a) from t") == "452|452");
}

TEST_CASE("a crashed copy is recovered before anything is given up") {
  Cluster cluster;
  cluster.start();
  cluster.sql(
      "create table t as select generate_series(1, 100) a; checkpoint; delete from t where a = 1");
  const std::string file = cluster.file_of("t");
  cluster.stop(Shutdown::immediate);
  overwrite(file, 5000, "a torn write");
  follow(cluster, advice_on(cluster.report({"--check"}, 3), "public.t"));
  is_sound_again(cluster);
  CHECK(cluster.number("select count(*) from t") == 99);
}

TEST_CASE("the advice on a lost catalog gets the rows out") {
  Cluster cluster;
  cluster.sql("create table t as select 'kept' as word");
  const auto files = files_of(cluster, {"pg_catalog.pg_proc", "pg_catalog.pg_index"});
  SECTION("one that the check can do without") {
    remove_path(files.at("pg_catalog.pg_proc"));
  }
  SECTION("one that it needs") {
    remove_path(files.at("pg_catalog.pg_index"));
  }
  const Json report = cluster.report({"--check"}, 3);
  CHECK(!mentions(report.dump(), "TRUNCATE"));
  follow(cluster, report["problems"][0]["advice"].text());
  CHECK(content_of(cluster.data() + ".export/postgres.public.t.copy") == "kept\n");
}

TEST_CASE("pages from the future get a new LSN by their advice") {
  Cluster cluster({.checksums = false});
  cluster.sql("create table t(id serial primary key); insert into t default values");
  std::string relation;
  SECTION("an index's") {
    relation = "public.t_pkey";
  }
  SECTION("a sequence's") {
    relation = "public.t_id_seq";
  }
  overwrite(cluster.file_of(relation), 0, "\x7F");
  const Json report = cluster.report({"--check"}, 3);
  CHECK(report["problems"].texts("code") == Words{"page_lsn"});
  follow(cluster, advice_on(report, relation));
  is_sound_again(cluster);
  CHECK(cluster.sql("insert into t default values returning id") == "2");
}

}  // namespace pgpvac::test
