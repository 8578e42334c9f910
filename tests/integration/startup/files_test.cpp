// Folders, small files and settings that keep the server from starting.
#include <sys/stat.h>

#include "patient.hpp"

namespace pgpvac::test {
namespace {

// Runs the shell command at the end of the first problem's advice.
void follow_advice(const Cluster& cluster) {
  const std::string advice = cluster.report({"--check"}, 3)["problems"][0]["advice"].text();
  const std::size_t colon = advice.find("un: ");
  REQUIRE(colon != std::string::npos);
  REQUIRE(succeeds_as_caller({"/bin/sh", "-c", advice.substr(colon + 4)}));
}

std::string mapper_of_postgres(Cluster& cluster) {
  return parent_path(cluster.file_of("pg_class")) + "/pg_filenode.map";
}

}  // namespace

TEST_CASE("a clean check says what it has not checked") {
  const std::string text = small_cluster().tool({"--check"}).out;
  CHECK(mentions(text, "key order"));
  CHECK(mentions(text, "amcheck"));
}

TEST_CASE("an empty pg_am is damage, and not a database without tables") {
  Cluster cluster = small_cluster();
  write_file(cluster.file_of("pg_am"), "");
  CHECK(mentions(servers_complaint(cluster), "access method"));
  CHECK(diagnosis_of(cluster).contains("catalog"));
}

TEST_CASE("lost folders and small files are all made anew in one run", "[short]") {
  Cluster cluster = small_cluster();
  Cluster witness = cluster.clone();
  const std::string before = rows_of_t(witness);
  const std::string database = mapper_of_postgres(witness).substr(witness.data().size() + 1);
  for (const char* path :
       {"pg_notify", "pg_logical/snapshots", "pg_twophase", "pg_subtrans", "pg_tblspc",
        "pg_wal/archive_status", "PG_VERSION", "global/pg_filenode.map"})
    remove_path(cluster.path(path));
  for (const std::string& path :
       {database, parent_path(database) + "/PG_VERSION",
        std::string("pg_logical/replorigin_checkpoint"), std::string("postgresql.auto.conf")})
    zero_file(cluster.path(path));
  CHECK(!servers_complaint(cluster).empty());
  CHECK(diagnosis_of(cluster) == Codes{"catalog", "configuration", "folder_missing", "state_file"});

  const Fingerprint untouched = tree_of(cluster);
  CHECK(cluster.report({"--repair", "--dry-run"}, 3)["problems"][0]["repaired"].flag());
  is_nothing(differences(untouched, tree_of(cluster)));
  repair_and_undo(cluster);
  is_cured(cluster, before);
}

TEST_CASE("the mapper of rewritten catalogs comes from the WAL, or not at all") {
  Cluster cluster = small_cluster();
  cluster.configure({{"wal_keep_size", "64MB"}});
  const bool is_shared = GENERATE(false, true);
  cluster.sql(is_shared ? "vacuum full pg_database" : "vacuum full pg_class");
  const std::string before = rows_of_t(cluster);
  const std::string path =
      is_shared ? cluster.path("global/pg_filenode.map") : mapper_of_postgres(cluster);
  const std::string mapper = content_of(path);
  remove_path(path);

  const Cluster without_wal = cluster.clone();
  remove_wal(without_wal);
  CHECK(codes_in(repair_and_undo(without_wal, {}, 3)).contains("state_file"));
  CHECK(!path_exists(without_wal.data() + path.substr(cluster.data().size())));

  repair_and_undo(cluster);
  CHECK(content_of(path) == mapper);
  is_cured(cluster, before);
}

TEST_CASE("a damaged slot is dropped, and a prepared transaction is restored from the WAL",
          "[short]") {
  Cluster cluster = small_cluster();
  cluster.sql(
      "select pg_create_physical_replication_slot('s', true); begin; insert into t values (-2, "
      "'p'); prepare transaction 'p'");
  const std::string file = "pg_twophase/" + list_directory(cluster.path("pg_twophase")).at(0);
  const std::string contents = content_of(cluster.path(file));
  zero_file(cluster.path(file));
  Cluster without_wal = cluster.clone();
  const Cluster without_folder = cluster.clone();
  remove_path(without_folder.path("pg_twophase"));
  repair_and_undo(without_folder);
  CHECK(content_of(without_folder.path(file)) == contents);

  zero_file(cluster.path("pg_replslot/s/state"));
  CHECK(!servers_complaint(cluster).empty());
  CHECK(diagnosis_of(cluster).contains("state_file"));
  CHECK(mentions(repair_and_undo(cluster)["notes"].dump(), "was dropped"));
  CHECK(content_of(cluster.path(file)) == contents);
  CHECK(cluster.sql("commit prepared 'p'; select b from t where a = -2") == "p");

  remove_wal(without_wal);
  repair_and_undo(without_wal, {}, 3);
  CHECK(path_exists(without_wal.path(file)));
  repair_and_undo(without_wal, {"--discard-damaged"});
  CHECK(without_wal.sql("select count(*) from t where a = -2") == "0");
}

TEST_CASE("the progress of a subscriber is given up only on request") {
  Cluster cluster = small_cluster();
  cluster.sql(
      "select pg_replication_origin_create('o'); select pg_replication_origin_advance('o', '1/1')");
  const std::string before = rows_of_t(cluster);
  write_file(cluster.path("pg_logical/replorigin_checkpoint"), "");
  CHECK(mentions(servers_complaint(cluster), "replorigin_checkpoint"));
  needs_consent(cluster);
  repair_and_undo(cluster, {"--discard-damaged"});
  is_cured(cluster, before);
}

TEST_CASE("the end of the multixact log is made anew once no row depends on it", "[short]") {
  Cluster cluster = small_cluster();
  Cluster needed = cluster.clone();
  remove_path(needed.path("pg_multixact/offsets/0000"));
  CHECK(diagnosis_of(needed) == Codes{"log_page_missing", "multixact_unreadable"});
  repair_and_undo(needed, {}, 3);
  CHECK(!path_exists(needed.path("pg_multixact/offsets/0000")));

  cluster.sql("vacuum (freeze) t");
  const std::string before = rows_of_t(cluster);
  remove_path(cluster.path("pg_multixact"));
  CHECK(!servers_complaint(cluster).empty());
  repair_and_undo(cluster);
  is_cured(cluster, before);
}

TEST_CASE("a backup whose tablespaces are not linked yet gets the command that links them") {
  Cluster primary = small_cluster();
  primary.start();
  Cluster backup = primary.standby();
  const std::string place = primary.folder("space");
  primary.stop();
  write_file(backup.path("tablespace_map"), "20000 " + place + "\n");
  CHECK(mentions(backup.report({"--check"})["notes"].dump(), "ln -s " + place));

  append_to_file(backup.path("backup_label"), "INCREMENTAL FROM LSN: 0/1000028\n");
  CHECK(mentions(backup.report({"--check"}, 3)["problems"].dump(), "pg_combinebackup"));
}

TEST_CASE("lost configuration files are replaced by ones that start") {
  Cluster cluster = small_cluster();
  cluster.sql("begin; insert into t values (-2); prepare transaction 'p'");
  remove_path(cluster.path("postgresql.conf"));
  write_file(cluster.path("pg_hba.conf"), "");
  CHECK(diagnosis_of(cluster) == Codes{"configuration"});
  repair_and_undo(cluster);
  cluster.tool({"--check"});
  CHECK(mentions(content_of(cluster.path("postgresql.conf")), "max_prepared_transactions = 8"));
  // Only an account of that name gets in.
  const std::string complaint = servers_complaint(cluster);
  CHECK((complaint.empty() || mentions(complaint, "Peer authentication failed")));
}

TEST_CASE("the advice on settings, permissions and the lock file makes the server start") {
  Cluster cluster = small_cluster();
  SECTION("too few slots") {
    cluster.sql(
        "select pg_create_physical_replication_slot('a'), "
        "pg_create_physical_replication_slot('b')");
    cluster.configure({{"max_replication_slots", "1"}});
  }
  SECTION("no room for a prepared transaction") {
    cluster.sql("begin; insert into t values (-2); prepare transaction 'p'");
    cluster.configure({{"max_prepared_transactions", "0"}});
  }
  SECTION("too low a WAL level") {
    cluster.configure({{"wal_level", "minimal"}});
  }
  SECTION("a directory that all may use") {
    ::chmod(cluster.data().c_str(), 0777);
  }
  SECTION("a file that nobody may write") {
    ::chmod(cluster.path("pg_xact/0000").c_str(), 0400);
  }
  SECTION("an empty lock file") {
    write_file(cluster.path("postmaster.pid"), "");
  }
  CHECK(!servers_complaint(cluster).empty());
  follow_advice(cluster);
  cluster.tool({"--check"});
  is_nothing(servers_complaint(cluster));
}

}  // namespace pgpvac::test
