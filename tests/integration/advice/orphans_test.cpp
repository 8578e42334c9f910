// Files that belong to no relation, and files that only seem so.
#include <filesystem>

#include "following.hpp"
#include "format/two_phase.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kSomeRows =
    "create table t as select generate_series(1, 5000) a; create index t_a on t(a);";

// Runs `sql` in a transaction that a crash ends, and has the server recover.
void crash_during(Cluster& cluster, const std::string& sql) {
  cluster.start();
  const Session session = cluster.connect();
  session.sql("begin; " + sql + "; checkpoint");
  cluster.stop(Shutdown::immediate);
  cluster.tool({"--recover-only", "--pg-bindir", server_bindir()});
}

Json remove_orphans(const Cluster& cluster, const Words& flags = {}, int expected_exit = 0) {
  const Folder folder;
  return cluster.report(
      Words{"--repair", "--remove-orphans", "--undo-file", folder / "undo"} + flags, expected_exit);
}

}  // namespace

TEST_CASE("what a crash has left is listed, removed by its note's command, and brought back",
          "[short]") {
  Cluster cluster;
  cluster.sql(
      fmt::format("create tablespace far location '{}'; {}", cluster.folder("far"), kSomeRows));
  crash_during(cluster, R"(
      cluster t using t_a; create unlogged table never(a int primary key, b text) tablespace far;
      create table never_either tablespace far as table t)");
  const std::string before = rows_of_copy(cluster);
  const std::string folder = parent_path(cluster.file_of("t"));
  const std::string page = page_of(cluster.file_of("t"), 0);
  for (const char* name : {"t3_99000", "99001", "99001.1", "99001_vm"})
    write_file(folder + "/" + name, page);
  write_file(cluster.path("global/99002"), "");
  copy_folder(cluster.path("base/1"), cluster.path("base/99003"));
  const Fingerprint with_orphans = cluster.fingerprint();

  const Json report = cluster.report({"--check"});
  CHECK(report["problems"].size() == 0);
  CHECK(report["orphans"].size() == 11);
  const Json segmented =
      report["orphans"].find("path", folder.substr(cluster.data().size() + 1) + "/99001");
  CHECK(segmented["bytes"].number() == 3 * 8192);
  CHECK(segmented["database"].text() == "postgres");
  CHECK(!segmented["removed"].flag());
  CHECK(cluster.report({"--check", "-d", "template1"})["orphans"].size() == 0);
  CHECK(cluster.report({"--check", "-d", "postgres"})["orphans"].size() == 9);
  CHECK(cluster.report({"--repair", "--remove-orphans", "--dry-run"})["orphans"].size() == 11);
  CHECK(differences(with_orphans, cluster.fingerprint()).empty());

  for (const Json& note : report["notes"].items()) {
    if (mentions(note.text(), "--remove-orphans")) follow(cluster, note.text());
  }
  CHECK(cluster.report({"--check"})["orphans"].size() == 0);
  cluster.tool({"--undo", cluster.data() + ".undo"});
  CHECK(differences(with_orphans, cluster.fingerprint()).empty());

  CHECK(remove_orphans(cluster)["orphans"][0]["removed"].flag());
  has_no_stray_files(cluster);
  intact(cluster, before);
}

TEST_CASE("the files of prepared transactions and of extensions are no orphans", "[short]") {
  Cluster cluster;
  cluster.sql(std::string(kSomeRows) + R"(
      create table doomed as table t; create table emptied as table t;
      vacuum full pg_class; vacuum full pg_database)");
  const std::string emptied = cluster.file_of("emptied");
  cluster.sql(R"(
      begin; create table fresh as table t; cluster t using t_a; cluster t; drop table doomed;
      prepare transaction 'commits';
      begin; truncate emptied; prepare transaction 'rolls back')");
  const std::string folder = parent_path(cluster.file_of("pg_class"));
  const std::string page = page_of(cluster.file_of("pg_class"), 0);
  for (const char* name :
       {"99000_tde", "99001", "99001.cfm", "099002", "99003.0", "99004.", "t_99005", "4294967296"})
    write_file(folder + "/" + name, page);
  write_file(folder + "/99006", "an extension's file, which starts with no page");
  std::filesystem::create_symlink("PG_VERSION", folder + "/99008");
  copy_folder(cluster.folder("empty"), folder + "/99009");

  // Both versions of the truncated table are in the second transaction's own lists.
  const std::string state =
      content_of(cluster.path("pg_twophase/" + list_directory(cluster.path("pg_twophase")).at(1)));
  const auto files =
      parse_prepared_transaction(text_bytes(state), *find_version(server_major())).files;
  REQUIRE(files.size() == 2);
  CHECK(fmt::format("{}/{}", folder, files[0].file_number.value) == emptied);
  CHECK(path_exists(fmt::format("{}/{}", folder, files[1].file_number.value)));

  const Fingerprint before = cluster.fingerprint();
  CHECK(remove_orphans(cluster)["orphans"].size() == 0);
  CHECK(differences(before, cluster.fingerprint()).empty());
  CHECK(cluster.sql(R"(commit prepared 'commits'; rollback prepared 'rolls back';
      select count(*) from (table t union all table fresh union all table emptied) all_three)") ==
        "15000");
}

TEST_CASE("no file is removed while something else could explain it") {
  Cluster cluster({.checksums = false});
  cluster.start();
  cluster.sql(fmt::format("create tablespace far location '{}'; vacuum full pg_class",
                          cluster.folder("far")));
  cluster.stop();
  const Cluster earlier = cluster.clone();
  cluster.sql(
      "create table t tablespace far as select generate_series(1, 500) a; create database young");
  const std::string file = cluster.file_of("t");
  const auto put_back = [&](const std::string& query) {
    for (const std::string& path : [&] {
           const Running server(cluster);
           return cluster.connect().lines(query);
         }())
      write_file(cluster.path(path), content_of(earlier.path(path)));
  };
  const auto with_indexes = [](const char* catalog) {
    return fmt::format(
        "select pg_relation_filepath(oid) from pg_class where relname ~ '^{}(_.*index)?$'",
        catalog);
  };
  std::string reason;
  SECTION("pg_class has lost the table") {
    put_back(with_indexes("pg_class"));
    reason = "pg_attribute knows relation";
  }
  SECTION("pg_class and pg_attribute have") {
    put_back(with_indexes("pg_(class|attribute)"));
    reason = "pg_depend knows relation";
  }
  SECTION("pg_database has lost the database") {
    cluster.sql("create role someone; create table owned(); alter table owned owner to someone",
                "young");
    put_back(with_indexes("pg_database"));
    reason = "pg_database does not";
  }
  SECTION("the file may be a relation's that has none") {
    std::filesystem::rename(file, parent_path(file) + "/16000");
    reason = "file_missing";
  }
  SECTION("another cluster shares the tablespace") {
    write_file(parent_path(file) + "/16000", "");
    write_file(parent_path(file) + "/99000", content_of(file));
    reason = "another cluster";
  }
  SECTION("an extension's access method may keep files") {
    cluster.sql(R"(
        create function own(internal) returns table_am_handler as 'heap_tableam_handler' language internal;
        create access method own type table handler own; create table special(a int) using own)");
    write_file(parent_path(file) + "/16000", content_of(file));
    reason = "the access method own";
  }
  SECTION("--full was interrupted") {
    write_file(parent_path(file) + "/16000", content_of(file));
    write_file(cluster.path("pgpvac-offline.rewrite"), "");
    reason = "--full";
  }
  const Folder folder;
  const Fingerprint before = cluster.fingerprint();
  const Json report = Json::parse(attempt({{tool_path(), cluster.data(), "--json", "--repair",
                                            "--remove-orphans", "--undo-file", folder / "undo"}})
                                      .out);
  CAPTURE(report["notes"].dump(), report["problems"].dump());
  CHECK(report["orphans"].size() == 0);
  CHECK(mentions(report["notes"].dump(), reason));
  CHECK(differences(before, cluster.fingerprint()).empty());
}

TEST_CASE("a rewrite that was lost with the WAL leaves the only copy of the rows, which stays") {
  Cluster cluster;
  cluster.start();
  cluster.sql(R"(
      create domain amount as int8; create table t(id int, gone int, "A b" text, sum amount, list int2[]);
      alter table t alter "A b" set storage external;
      insert into t select i, 0, repeat('x', i * 10), i, '{1,2}' from generate_series(1, 500) i;
      alter table t drop gone)");
  bool is_told_apart = true;
  bool has_values = false;  // the TOAST table's pages wait for a checkpoint
  SECTION("of a table with pages on record") {
    cluster.sql("vacuum analyze t; checkpoint; vacuum full t");
  }
  SECTION("of a table with an index, whose new row in pg_class was written") {
    cluster.sql(
        "alter table t add primary key (id); begin; cluster t using t_pkey; checkpoint; commit");
    has_values = true;
  }
  SECTION("of a table that was never analysed") {
    cluster.sql("checkpoint; vacuum full t");
    is_told_apart = false;
  }
  const std::string file = cluster.file_of("t");
  cluster.stop(Shutdown::immediate);
  for (const std::string& name : list_directory(cluster.path("pg_wal"))) {
    if (name.starts_with('0')) remove_path(cluster.path("pg_wal/" + name));
  }
  const Folder folder;
  const auto run = [&](const Words& flags) {
    return Json::parse(attempt({Words{tool_path(), cluster.data(), "--json"} + flags}).out);
  };
  run({"--repair", "--discard-damaged", "--undo-file", folder / "first"});
  REQUIRE(cluster.control("Database cluster state") == "shut down");

  CHECK(run({"--repair", "--remove-orphans", "--undo-file", folder / "second"})["orphans"].size() ==
        0);
  REQUIRE(file_size(file) > 0);
  const Json report = run({"--check"});
  CHECK(mentions(report["notes"].dump(), file.substr(cluster.data().size() + 1)));
  if (!is_told_apart) return;
  follow(cluster, advice_on(report, "public.t"));
  const std::string rows =
      fmt::format("{}.{}.export/{}.copy", cluster.data(), cluster.sql("select 't'::regclass::oid"),
                  file.substr(file.rfind('/') + 1));
  CHECK(cluster.sql(fmt::format(R"(
      create table got(id int, gone int, "A b" text, sum int8, list int2[]); copy got from '{}';
      select count(*), sum(sum), min(list) from got)",
                                rows)) == "500|125250|{1,2}");
  if (has_values) CHECK(cluster.number(R"(select sum(length("A b")) from got)") == 1252500);
}

TEST_CASE("a crashed copy has no orphans until it is recovered") {
  Cluster cluster;
  cluster.start();
  cluster.sql(kSomeRows);
  cluster.stop(Shutdown::immediate);
  CHECK(cluster.report({"--check"})["orphans"].size() == 0);
  refused(cluster, "not shut down cleanly", {"--repair", "--remove-orphans", "--dry-run"});
}

}  // namespace pgpvac::test
