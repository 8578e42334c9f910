// pg_control, the WAL and the data, where one is lost or older than the others.
#include <fmt/core.h>

#include "patient.hpp"

namespace pgpvac::test {
namespace {

constexpr const char* kControl = "global/pg_control";

// What pg_controldata prints, without what cannot be known again.
std::string control_data_of(const Cluster& cluster, const Words& fields) {
  std::string text;
  for (const std::string& field : fields)
    text += fmt::format("{}: {}\n", field, cluster.control(field));
  return text;
}

const Words kCounters{"Latest checkpoint's NextXID", "Latest checkpoint's NextMultiXactId",
                      "Latest checkpoint's NextMultiOffset", "Data page checksum version"};

void reset_wal(const Cluster& cluster, const Words& flags) {
  output_of(Words{server_program("pg_resetwal"), "-f", "-D", cluster.data()} + flags);
}

// Its last changes have reached the table's files in part, and no checkpoint.
Cluster crashed_with_written_pages() {
  Cluster cluster = small_cluster();
  cluster.configure({{"shared_buffers", "256kB"}, {"max_wal_size", "1GB"}});
  cluster.start();
  cluster.sql(
      "create table u(a int primary key, b text); checkpoint; insert into u select i, md5(i::text) "
      "from generate_series(1, 20000) i");
  cluster.stop(Shutdown::immediate);
  return cluster;
}

}  // namespace

TEST_CASE("a lost pg_control comes back from the WAL as it was", "[short]") {
  Cluster cluster = small_cluster();
  const std::string before = rows_of_t(cluster);
  const Words fields =
      kCounters + Words{"Database system identifier",    "Database cluster state",
                        "Latest checkpoint location",    "Latest checkpoint's NextOID",
                        "Latest checkpoint's oldestXID", "Bytes per WAL segment",
                        "Maximum size of a TOAST chunk", "Size of a large-object chunk",
                        "max_prepared_xacts setting"};
  const std::string control = control_data_of(cluster, fields);
  SECTION("removed") {
    remove_path(cluster.path(kControl));
  }
  SECTION("emptied") {
    write_file(cluster.path(kControl), "");
  }
  SECTION("with a wrong byte in its catalog version") {
    overwrite(cluster.path(kControl), 12, "?");
  }
  CHECK(diagnosis_of(cluster) == Codes{"control_file"});
  repair_and_undo(cluster);
  CHECK(control_data_of(cluster, fields) == control);
  is_cured(cluster, before);
}

TEST_CASE("after a crash, a new pg_control lets the server replay all of the WAL", "[short]") {
  Cluster cluster = crashed_with_written_pages();
  cluster.tool({"--check"});
  zero_file(cluster.path(kControl));
  CHECK(diagnosis_of(cluster) == Codes{"control_file"});
  repair_and_undo(cluster);
  CHECK(cluster.number("select count(*) from u") == 20000);
  sound(cluster);
}

TEST_CASE("without pg_control and WAL, the counters come from the files", "[short]") {
  Cluster cluster = small_cluster();
  SECTION("as they are") {}
  SECTION("past 2^31 XIDs, with checksums turned off") {
    for (const std::uint32_t xid : {1U << 30, 1U << 31, 3U << 30}) {
      jump_to_xid(cluster, xid);
      cluster.tool({"--freeze"});
    }
    if (server_major() >= 12)
      output_of({server_program("pg_checksums"), "-d", "-D", cluster.data()});
    cluster.sql("create table u as table t; update t set b = 'z' where a % 7 = 0");
  }
  const std::string before = rows_of_t(cluster);
  const std::string control = control_data_of(cluster, kCounters);
  remove_path(cluster.path(kControl));
  remove_path(cluster.path("pg_wal"));
  // Only from 15 on does a file show that the shutdown was clean.
  const bool shows_shutdown = server_major() >= 15;
  CHECK(diagnosis_of(cluster) == Codes{"control_file", "folder_missing",
                                       shows_shutdown ? "checkpoint_record" : "wal_missing"});
  if (!shows_shutdown) needs_consent(cluster);
  repair_and_undo(cluster, shows_shutdown ? Words{} : Words{"--discard-damaged"});
  CHECK(control_data_of(cluster, kCounters) == control);
  is_cured(cluster, before);
}

TEST_CASE("a new checkpoint after a clean shutdown keeps all, unlogged tables too", "[short]") {
  Cluster cluster = small_cluster();
  if (server_major() >= 17) cluster.configure({{"summarize_wal", "on"}});
  cluster.sql(
      "create unlogged table u as select point(i, i) p from generate_series(1, 2000) i; create "
      "index on u using gist(p)");
  const std::string before = rows_of_t(cluster);
  const std::string control =
      control_data_of(cluster, kCounters + Words{"Database system identifier"});
  zero_file(cluster.path("pg_wal/" + cluster.control("Latest checkpoint's REDO WAL file")));
  CHECK(mentions(servers_complaint(cluster), "checkpoint record"));
  CHECK(diagnosis_of(cluster) == Codes{"checkpoint_record"});
  repair_and_undo(cluster);
  CHECK(control_data_of(cluster, kCounters + Words{"Database system identifier"}) == control);
  const Running server(cluster);
  CHECK(cluster.number("select count(*) from u") == 2000);
  cluster.sql("create table v as table u; checkpoint");
  if (server_major() >= 17) wait_for(cluster, "exists (select from pg_available_wal_summaries())");
  CHECK(rows_of_t(cluster) == before);
}

TEST_CASE("counters that pg_resetwal has set too low are raised", "[short]") {
  Cluster cluster = small_cluster();
  Cluster witness = cluster.clone();
  const std::string before = rows_of_t(witness);
  const std::string control = control_data_of(cluster, kCounters);
  SECTION("the next XID") {
    reset_wal(cluster, {"-x", std::to_string(next_xid(cluster) - 4)});
  }
  SECTION("the next multixact") {
    reset_wal(cluster, {"-m", "1,1", "-O", "0"});
  }
  SECTION("the next OID") {
    reset_wal(cluster, {"-o", "16384"});
  }
  SECTION("all, and the WAL position") {
    if (server_major() < 12) return;  // pg_resetwal turns checksums off, and nothing turns them on
    zero_file(cluster.path(kControl));
    remove_wal(cluster);
    reset_wal(cluster, {"--wal-segsize=1"});
    output_of({server_program("pg_checksums"), "-e", "-D", cluster.data()});
  }
  CHECK(diagnosis_of(cluster) == Codes{"counter_behind"});
  repair_and_undo(cluster);
  CHECK(control_data_of(cluster, kCounters) == control);
  CHECK(std::stoul(cluster.control("Latest checkpoint's NextOID")) > 16390);
  is_cured(cluster, before);
}

TEST_CASE("a pg_control that is out of date takes the WAL's last checkpoint") {
  Cluster cluster = small_cluster();
  cluster.sql("create table plain(a int); vacuum freeze");
  const std::string old_control = content_of(cluster.path(kControl));
  const std::string insert = "insert into plain select generate_series(1, 1000);";
  std::string database = "postgres";
  cluster.configure({{"wal_keep_size", "64MB"}});
  SECTION("when only one table has changed") {
    cluster.sql(insert + insert);
  }
  SECTION("so that no database is copied again from a template that has changed") {
    cluster.sql(insert + insert);
    cluster.sql(fmt::format("create database shop template postgres {}",
                            server_major() >= 15 ? "strategy file_copy" : ""),
                "template1");
    cluster.sql("truncate plain");
    database = "shop";
  }
  SECTION("after a crash, when its own checkpoint is gone") {
    cluster.configure({{"wal_keep_size", "0"}});
    cluster.start();
    cluster.sql(insert + "select pg_switch_wal(); checkpoint; select pg_switch_wal(); checkpoint;" +
                insert);
    cluster.stop(Shutdown::immediate);
  }
  write_file(cluster.path(kControl), old_control);
  CHECK(diagnosis_of(cluster) == Codes{"counter_behind"});
  repair_and_undo(cluster);
  CHECK(cluster.number("select count(*) from plain", database) == 2000);
  sound(cluster);
}

TEST_CASE("data that is older than the WAL's last checkpoint does not start from it") {
  Cluster cluster = small_cluster();
  const std::string file = cluster.file_of("t");
  const std::string old_rows = content_of(file);
  const std::string old_control = content_of(cluster.path(kControl));
  cluster.configure({{"wal_keep_size", "64MB"}});
  cluster.sql("update t set b = 'new' where a % 3 = 0");
  const std::string before = rows_of_t(cluster);
  write_file(file, old_rows);

  const Cluster without_control = cluster.clone();
  remove_path(without_control.path(kControl));
  needs_consent(without_control);

  write_file(cluster.path(kControl), old_control);
  needs_consent(cluster);
  repair_and_undo(cluster, {"--discard-damaged"});
  CHECK(rows_of_t(cluster) == before);
  is_cured(cluster, before);
}

TEST_CASE("a new pg_control keeps checksums on while the newest pages fail theirs") {
  Cluster cluster = small_cluster();
  const std::string file = cluster.file_of("t");
  output_of({server_program("pg_checksums"), "-d", "-D", cluster.data()});
  cluster.sql("insert into t values (-5, 'unsummed')");
  Cluster witness = cluster.clone();
  const std::string before = rows_of_t(witness);
  const std::string pages = content_of(file);
  remove_path(cluster.path(kControl));
  CHECK(mentions(repair_and_undo(cluster, {"--discard-damaged"}, 3)["notes"].dump(),
                 "pg_checksums --disable"));
  CHECK(cluster.control("Data page checksum version") == "1");
  CHECK((content_of(file) == pages));
  output_of({server_program("pg_checksums"), "--disable", "-D", cluster.data()});
  is_cured(cluster, before);
}

TEST_CASE("WAL of a timeline that was left is not taken for the current one's") {
  Cluster primary = small_cluster();
  primary.configure({{"wal_keep_size", "64MB"}});
  primary.start();
  Cluster cluster = primary.standby();
  primary.sql("select pg_create_restore_point('goal'); select pg_switch_wal(); drop table t");
  primary.stop();
  for (const std::string& name : list_directory(primary.path("pg_wal"))) {
    if (name.size() == 24)
      write_file(cluster.path("pg_wal/" + name), content_of(primary.path("pg_wal/" + name)));
  }
  remove_path(cluster.standby_file());
  cluster.signal_recovery();
  cluster.configure({{"restore_command", "false"},
                     {"recovery_target_name", "goal"},
                     {"recovery_target_action", "promote"}});
  cluster.start();
  wait_for(cluster, "not pg_is_in_recovery()");
  cluster.sql("checkpoint; insert into t values (-5, 'late')");
  const std::string before = rows_of_t(cluster);
  cluster.stop(Shutdown::immediate);
  // As a promotion may recycle it: under the new timeline's name, with its old number.
  const std::string left = primary.control("Latest checkpoint's REDO WAL file");
  write_file(cluster.path("pg_wal/00000002" + left.substr(8)),
             content_of(primary.path("pg_wal/" + left)));

  cluster.tool({"--check"});
  remove_path(cluster.path(kControl));
  repair_and_undo(cluster);
  CHECK(rows_of_t(cluster) == before);
}

TEST_CASE("a crashed cluster needs the last page of the multixact log") {
  Cluster cluster = small_cluster();
  cluster.start();
  cluster.sql("vacuum (freeze) t; checkpoint");
  const std::string before = rows_of_t(cluster);
  cluster.stop(Shutdown::immediate);
  remove_path(cluster.path("pg_multixact/offsets/0000"));
  CHECK(!servers_complaint(cluster).empty());
  CHECK(diagnosis_of(cluster) == Codes{"log_page_missing"});
  repair_and_undo(cluster, {"--discard-damaged"});
  CHECK(rows_of_t(cluster) == before);
}

TEST_CASE("WAL that is missing after a crash is given up only on request", "[short]") {
  Cluster cluster = crashed_with_written_pages();
  Cluster witness = cluster.clone();
  const std::string before = rows_of_t(witness);
  const std::string first = cluster.control("Latest checkpoint's REDO WAL file");
  SECTION("all of it") {
    remove_wal(cluster);
  }
  SECTION("a segment after the checkpoint's, which the server would not notice") {
    if (server_major() < 11) return;  // all of this WAL fits into one of its segments
    const Words names = list_directory(cluster.path("pg_wal"));
    remove_path(cluster.path("pg_wal/" + *std::ranges::upper_bound(names, first)));
  }
  const Json found = cluster.report({"--check"}, 3);
  CHECK(mentions(found["problems"].find("code", "wal_missing")["advice"].text(),
                 "postgres.public.u"));
  needs_consent(cluster);
  // The index has lost some of its page splits.
  const Json report = repair_and_undo(cluster, {"--discard-damaged"}, 3);
  for (const Json& problem : report["problems"].items()) {
    INFO(problem.dump());
    CHECK((problem["repaired"].flag() || problem["relation"].text() == "public.u_pkey"));
  }
  CHECK(report["problems"].find("code", "wal_missing")["discarded"].flag());
  cluster.sql("reindex table u");
  is_cured(cluster, before);
}

TEST_CASE("a base backup without its WAL is found out, and a standby's pg_control is not guessed") {
  Cluster primary = small_cluster();
  primary.start();
  const Cluster standby = primary.standby();
  primary.stop();
  standby.tool({"--check"});

  const Cluster backup = standby.clone();
  remove_path(backup.standby_file());
  backup.tool({"--check"});
  remove_wal(backup);
  CHECK(!servers_complaint(backup).empty());
  CHECK(diagnosis_of(backup) == Codes{"wal_missing"});
  needs_consent(backup);

  remove_path(standby.path(kControl));
  const Folder folder;
  const Fingerprint untouched = tree_of(standby);
  standby.tool({"--repair", "--discard-damaged", "--undo-file", folder / "undo"}, 3);
  is_nothing(differences(untouched, tree_of(standby)));
}

TEST_CASE("an undo file does not fit a cluster that has run, and lost its pg_control again") {
  Cluster cluster = small_cluster();
  const Folder folder;
  remove_path(cluster.path(kControl));
  cluster.tool({"--repair", "--undo-file", folder / "undo"});
  cluster.sql("insert into t values (-5, 'late')");
  remove_path(cluster.path(kControl));
  refused(cluster, "nothing shows that the undo file fits", {"--undo", folder / "undo"});
}

TEST_CASE("a repair that fails halfway leaves a backup its label, and a rerun pads the old WAL") {
  Cluster primary = small_cluster();
  primary.start();
  Cluster backup = primary.standby();
  const std::string before = rows_of_t(primary);
  primary.stop();
  remove_path(backup.standby_file());
  const std::string emptied =
      backup.path("pg_wal/" + backup.control("Latest checkpoint's REDO WAL file"));
  remove_wal(backup);
  write_file(emptied, "");

  const Folder folder;
  const Words repair{"--repair", "--discard-damaged", "--undo-file"};
  // The new segment cannot be made under its temporary name.
  const std::string obstacle = backup.path("pg_wal/xlogtemp.pgpvac");
  output_of({"/bin/mkdir", obstacle});
  backup.tool(repair + Words{folder / "1"}, 1);
  CHECK(diagnosis_of(backup) == Codes{"wal_missing"});
  remove_path(obstacle);
  backup.tool(repair + Words{folder / "2"});
  CHECK(file_size(emptied) == 1U << 20);
  is_cured(backup, before);
}

}  // namespace pgpvac::test
