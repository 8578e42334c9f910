// An export without the files that say which rows are live and which tables there are.
#include <fmt/core.h>

#include "exported.hpp"

namespace pgpvac::test {

TEST_CASE("an export needs nothing but the catalogs' and the tables' own files", "[short]") {
  Cluster cluster = cluster_with(R"sql(
    create schema s; create type s.mood as enum ('up', 'down');
    create table s.t(id int primary key, mood s.mood);
    insert into s.t select i, 'up' from generate_series(1, 500) i;
    delete from s.t where id % 3 = 0;
    begin; select from s.t where id = 1 for key share; savepoint a;
    update s.t set mood = 'down' where id = 1; commit;
    vacuum full pg_class; vacuum full pg_attribute; vacuum full pg_type; vacuum full pg_database;)sql");
  const std::string want = table_digests(cluster);
  for (const std::string& name : Words{"global/pg_control", "PG_VERSION", "pg_wal", "pg_xact",
                                       "pg_multixact", "postgresql.conf", "global/pg_filenode.map"})
    remove_path(cluster.path(name));
  for (const std::string& database : list_directory(cluster.path("base")))
    remove_path(cluster.path(fmt::format("base/{}/pg_filenode.map", database)));

  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"-d", "postgres", "--export", out}, 3);
  CHECK(problem_codes(report) == Words{"control_file"});
  Cluster loaded = cluster_from_export(out);
  CHECK(table_digests(loaded) == want);
}

TEST_CASE("without the commit log, hints and then guesses decide, and no row comes twice") {
  Cluster cluster = cluster_with(R"sql(
    create table t(id int, note text); create table witness(id int);
    insert into t select i, 'old' from generate_series(1, 5) i;
    vacuum freeze;
    begin; delete from t where id = 1; insert into witness values (1); commit;
    begin; insert into t values (6, 'never'); insert into witness values (2); rollback;
    select * from witness;
    begin;
    update t set note = 'new' where ctid = '(0,2)';
    delete from t where ctid = '(0,3)';
    insert into t values (7, 'unread');
    commit;)sql");
  remove_path(cluster.path("pg_xact/0000"));
  const std::string out = cluster.folder("out");
  const Json report = cluster.report(kTableT + Words{"--export", out}, 3);
  CHECK(problem_codes(report) == Words{"rows_guessed"});
  CHECK(table_in(report)["tuples_guessed"].number() == 3);
  CHECK(rows_file(out) == "3\told\n4\told\n5\told\n2\tnew\n7\tunread\n");
  const std::string side = side_file(out);
  CHECK(occurrences(side, R"("mark": "guessed")") == 3);
  for (const char* start : {"\n1\t(0,3)\t", "\n4\t(0,7)\t", "\n5\t(0,8)\t"})
    CHECK(mentions('\n' + side, start));

  // A salvage guesses the other way, so that no deleted row is left out.
  const std::string dead = cluster.folder("dead");
  cluster.report(kTableT + Words{"--dry-run", "--salvage", dead}, 3);
  CHECK(rows_file(dead) == "1\told\n2\told\n3\told\n6\tnever\n");
}

TEST_CASE("on a crashed copy the WAL settles what the commit log lacks", "[short]") {
  Cluster cluster;
  cluster.start();
  const Session open = cluster.connect();
  cluster.sql(R"sql(
    create table t(id int); insert into t select generate_series(1, 3);
    create table behind(id int); create table moved(id int, pad text);
    insert into moved select i, repeat('x', 1500) from generate_series(1, 5) i;
    vacuum freeze;)sql");
  const std::string moved = cluster.file_of("moved");
  open.sql("begin; insert into t values (99)");
  cluster.sql(R"sql(
    begin; delete from t where id = 1; savepoint s; insert into t values (4);
    update moved set pad = repeat('y', 1500) where id = 1; checkpoint;
    update moved set pad = repeat('z', 1500) where id = 1;
    commit;
    insert into behind values (1);)sql");
  cluster.stop(Shutdown::immediate);

  const std::string out = cluster.folder("out");
  const Json report = cluster.report({"--export", out}, 3);
  CHECK(rows_file(out) == "2\n3\n4\n");
  CHECK(table_in(report)["tuples_guessed"].number() == 0);
  CHECK(report["problems"].texts("relation") == Words{"public.behind", "public.moved"});
  CHECK(mentions(report["problems"][0]["advice"].text(), "--recover-only"));

  // As if only the page of the old version had reached the disk.
  output_of({"truncate", "-s", "8192", moved});
  cluster.report({"-t", "moved", "--export", out + "/moved"}, 3);
  CHECK(rows_file(out + "/moved", "moved").starts_with("1\txxx"));
  CHECK(mentions(side_file(out + "/moved", "moved"), "only in the WAL"));

  const std::string text =
      cluster.tool(kTableT + Words{"--dry-run", "--salvage", out + "/dead"}).out;
  CHECK(rows_file(out + "/dead") == "1\n99\n");
  CHECK(mentions(text, "crashed copy"));

  remove_path(cluster.path("pg_wal"));
  const Json blind = cluster.report(kTableT + Words{"--export", out + "/blind"}, 3);
  CHECK(problem_codes(blind) == Words{"rows_guessed", "wal_missing"});
  CHECK(rows_file(out + "/blind") == "1\n2\n3\n99\n4\n");
}

TEST_CASE("a standby is exported as far as it has replayed") {
  Cluster primary = cluster_with("create table t as select generate_series(1, 5) as id");
  primary.start();
  Cluster standby = primary.standby();
  standby.start();
  primary.sql("delete from t where id = 1; checkpoint");
  catch_up(standby, primary);
  standby.stop();
  const std::string out = standby.folder("out");
  CHECK(mentions(standby.tool({"--export", out}).out, "standby"));
  CHECK(rows_file(out) == numbered_lines(2, 5));
}

TEST_CASE("a delayed standby keeps the rows that a commit it has not applied would take") {
  Cluster primary = cluster_with("create table t as select generate_series(1, 3) as id");
  primary.start();
  Cluster standby = primary.standby();
  standby.start();
  catch_up(standby, primary);
  standby.stop();
  const std::string settings = standby.path("postgresql.auto.conf");
  write_file(settings, content_of(settings) + "recovery_min_apply_delay = '1h'\n");
  standby.start();
  // The checkpoint lets the standby write the changed page when it stops.
  primary.sql(R"sql(
    checkpoint;
    begin; delete from t where id = 1; update t set id = 20 where id = 2;
    insert into t values (4); commit;)sql");
  const std::string delayed =
      "select count(*) from pg_stat_activity where wait_event = 'RecoveryApplyDelay'";
  for (int tries = 0; tries < 600 && standby.number(delayed) == 0; ++tries)
    standby.sql("select pg_sleep(0.1)");
  REQUIRE(standby.number(delayed) == 1);
  CHECK(standby.number("select sum(id) from t") == 6);
  standby.stop();

  const std::string out = standby.folder("out");
  const Json report = standby.report({"--export", out}, 3);
  CHECK(problem_codes(report) == Words{"rows_guessed"});
  CHECK(rows_file(out) == numbered_lines(1, 4));
  CHECK(occurrences(side_file(out), "in WAL that was not applied") == 3);

  CHECK(mentions(report["notes"].dump(), "--promote --recover-only, on a copy"));
  standby.tool({"--promote", "--recover-only"});
  standby.tool({"--export", out + "/later"});
  CHECK(rows_file(out + "/later") == "3\n20\n4\n");
}

TEST_CASE("a crashed copy's export tells of a change to a column that is only in the WAL") {
  Cluster cluster = cluster_with("create table t as select 1 as id, 2 as gone");
  cluster.start();
  cluster.sql("alter table t drop gone");
  cluster.stop(Shutdown::immediate);
  const Json report = cluster.report({"--export", cluster.folder("out")}, 3);
  CHECK(problem_codes(report) == Words{"columns_guessed"});
  CHECK(mentions(report["problems"].dump(), "pg_attribute lacks changes"));
}

TEST_CASE("a crashed copy's export tells of rows that it cannot have") {
  Cluster cluster = cluster_with("create table t(id int); create unlogged table u(id int)");
  cluster.start();
  cluster.sql("insert into u values (1); checkpoint");
  const std::string segment = cluster.sql("select pg_walfile_name(pg_current_wal_insert_lsn())");
  const std::int64_t first_record =
      cluster.number("select file_offset from pg_walfile_name_offset(pg_current_wal_insert_lsn())");
  cluster.sql("insert into t select generate_series(1, 1000)");
  cluster.stop(Shutdown::immediate);
  const std::string out = cluster.folder("out");
  const Json unlogged = cluster.report({"-t", "u", "--export", out}, 3);
  CHECK(problem_codes(unlogged) == Words{"rows_guessed"});
  CHECK(mentions(unlogged["problems"].dump(), "it is unlogged"));

  // The hole hides all changes to t, so its pages seem to lack none.
  const std::size_t hole = GENERATE(32, 20'000);
  const std::string path = cluster.path("pg_wal/" + segment);
  write_file(path, content_of(path).replace(first_record, hole, hole, '\0'));
  CHECK(problem_codes(cluster.report(kTableT + Words{"--export", out + "/t"}, 3)) ==
        Words{"wal_missing"});
}

TEST_CASE("an export tells when the WAL was copied before the table") {
  Cluster cluster = cluster_with("create table t(id int)");
  cluster.start();
  cluster.sql("checkpoint");
  const std::string early = cluster.folder("early");
  output_of({"cp", "-a", cluster.path("pg_wal"), cluster.path("global/pg_control"), early});
  cluster.sql("insert into t values (1)");
  cluster.sql("checkpoint; insert into t values (2)");
  cluster.stop(Shutdown::immediate);
  output_of({"cp", "-a", early + "/pg_wal", cluster.data()});
  output_of({"cp", "-a", early + "/pg_control", cluster.path("global")});
  const Json report = cluster.report({"--export", early + "/out"}, 3);
  CHECK(problem_codes(report) == Words{"wal_missing"});
  CHECK(rows_file(early + "/out") == "1\n");
}

TEST_CASE("an export tells when a table ends exactly with a segment") {
  Cluster cluster = cluster_with("create table t as select 1 as id");
  const std::string file = cluster.file_of("t");
  output_of({"dd", "if=" + file, "of=" + file, "bs=8192", "count=1", "seek=131071"});
  const std::string out = cluster.folder("out");
  const std::string warning = file + ".1 is probably missing";
  CHECK(mentions(cluster.report({"--export", out}, 3)["problems"].dump(), warning));
  write_file(file + ".1", "");
  CHECK(
      !mentions(attempt({{tool_path(), cluster.data(), "--export", out + "/whole"}}).out, warning));
}

TEST_CASE("a wrong guess about a TRUNCATE leads to the table's real file") {
  Cluster cluster = cluster_with("create table t as select 1 as id; vacuum freeze");
  const std::string file = cluster.file_of("t");
  cluster.start();
  cluster.sql("begin; truncate t; rollback");
  cluster.stop();
  remove_path(cluster.path("pg_xact/0000"));
  const Json report = cluster.report(kTableT + Words{"--export", cluster.folder("out")}, 3);
  CHECK(mentions(report["problems"].dump(), "--file " + file));
}

TEST_CASE("an export uses what remains of the catalogs", "[short]") {
  Cluster original = cluster_with(R"sql(
    create schema s; create table s.u as select 1 as id;
    create table t(id int primary key, body text);
    alter table t alter body set storage external;
    insert into t values (1, repeat('x', 9000)), (2, 'gone'); delete from t where id = 2;
    create table rewritten as select 2 as id; vacuum full rewritten;)sql");
  original.start();
  const std::string row = "1\t" + std::string(9000, 'x') + '\n';
  const std::string database =
      original.sql("select oid from pg_database where datname = 'postgres'");
  std::map<std::string, std::string> files;
  for (const char* name : {"pg_database", "pg_namespace", "pg_type", "pg_index", "pg_am",
                           "pg_attribute", "pg_class", "rewritten"})
    files[name] = original.sql(fmt::format("select pg_relation_filepath('{}')", name));
  original.stop();
  Cluster cluster = original.clone();
  const std::string out = cluster.folder("out");

  SECTION("without pg_database, pg_namespace, pg_type, pg_index and pg_am") {
    for (const char* name : {"pg_database", "pg_namespace", "pg_type", "pg_index", "pg_am"})
      remove_path(cluster.path(files[name]));
    cluster.tool({"--export", out}, 3);
    CHECK(content_of(fmt::format("{}/{}.public.t.copy", out, database)) == row);
    cluster.tool({"--dry-run", "--salvage", out + "/dead"}, 3);
    CHECK(content_of(fmt::format("{}/dead/{}.public.t.copy", out, database)) == "2\tgone\n");
    CHECK(cluster_from_export(out, database + ".sql").sql(R"(table "16384".u)") == "1");
  }
  SECTION("without pg_attribute") {
    write_file(cluster.path(files["pg_attribute"]), "");
    const Json report = cluster.report(kTableT + Words{"--export", out}, 3);
    std::string command = report["problems"].find("relation", "public.t")["advice"].text();
    CHECK(mentions(command, "its 2 columns"));
    command.replace(0, command.find("pgpvac-offline ") + 14, tool_path());
    command.replace(command.find("NAME TYPE, ..."), 14, "id int, body text");
    output_of({"/bin/sh", "-c", command});
    CHECK(rows_file(fmt::format("{}-{}", out, table_in(report)["oid"].number())) == row);
  }
  SECTION("without pg_class") {
    remove_path(cluster.path(files["pg_class"]));
    const Json report = cluster.report({"--export", out}, 3);
    CHECK(rows_file(out) == row);
    CHECK(cluster_from_export(out).sql("table s.u") == "1");
    CHECK(mentions(report["problems"].dump(), "--file " + cluster.path(files["rewritten"])));
  }
}

}  // namespace pgpvac::test
