// --recover and --promote.
#include <fmt/core.h>

#include <csignal>

#include "followers.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// A base backup has no postmaster.opts to find the server by.
Words with_bindir(const std::string& flag) {
  return kTableT + kThorough + Words{flag, "--pg-bindir", server_bindir()};
}

std::string timeline_of(const Cluster& cluster) {
  return cluster.control("Latest checkpoint's TimeLineID");
}

void is_vacuumed_primary(Cluster& cluster, const std::string& wanted_rows) {
  stopped_cleanly(cluster);
  const Running server(cluster);
  CHECK(cluster.sql("select pg_is_in_recovery()") == "f");
  CHECK(index_hits(cluster.connect(), "select * from t where b >= 0") ==
        cluster.number("select count(*) from t"));
  intact(cluster, wanted_rows);
}

// A folder whose `postgres` is a script. `$real` is the server.
std::string wrapped_server(const Cluster& cluster, const std::string& script) {
  std::string bindir = cluster.folder("bin");
  write_program(bindir + "/postgres",
                fmt::format("#!/bin/sh\nreal={}\n{}\n", server_program("postgres"), script));
  return bindir;
}

}  // namespace

TEST_CASE("--recover finishes a crash, and keeps what was committed or prepared", "[short]") {
  Cluster cluster = busy_primary(Cluster());
  const std::string before = rows(cluster);
  cluster.sql("begin; delete from t where a = 1; prepare transaction 'pending'");
  const Session unfinished = cluster.connect();
  unfinished.sql("begin; delete from t where a = 3; select pg_switch_wal()");
  cluster.stop(Shutdown::immediate);
  // Left over from a restore, and without effect on a crash.
  if (server_major() >= 12) cluster.configure({{"recovery_target", "immediate"}});
  refused(cluster, "--recover");

  const Json report = cluster.report(kTableT + kThorough + Words{"--recover"});
  CHECK(mentions(report["notes"].dump(), "empties unlogged tables"));
  CHECK(timeline_of(cluster) == "1");
  is_vacuumed_primary(cluster, before);
  CHECK(cluster.number("commit prepared 'pending'; select count(*) from t") == kRowsKept - 1);
}

TEST_CASE("--recover finishes a base backup, and a snapshot beside its running original") {
  Cluster primary = busy_primary();
  Cluster backup = base_backup(primary);
  refused(backup, "Do not remove backup_label");
  backup.tool(with_bindir("--recover"));
  is_vacuumed_primary(backup, rows(primary));

  // It has the original's lock file, and a configuration that names the original.
  Cluster snapshot = Cluster::blank();
  primary.sql("checkpoint");
  copy_folder(primary.data(), snapshot.data());
  const std::string plain = content_of(snapshot.path("postgresql.conf"));
  snapshot.configure({{"data_directory", primary.data()}});
  snapshot.tool(kTableT + kThorough + Words{"--recover"});
  write_file(snapshot.path("postgresql.conf"), plain);
  is_vacuumed_primary(snapshot, rows(primary));
  CHECK(path_exists(primary.path("postmaster.pid")));
  CHECK(index_hits(primary.connect(), "select * from t where b >= 0") == kRowsKept + kRowsRemoved);
}

TEST_CASE("--promote listens nowhere, fetches no WAL, and leaves the archive whole") {
  Cluster primary = busy_primary(lean_cluster({{"log_connections", "on"}}));
  primary.stop();
  const std::string archive = archive_of(primary);
  primary.start();
  Cluster backup = base_backup(primary, {"--wal-method=none"});
  Cluster standby = running_standby(primary);
  primary.sql("delete from t where a < 1000");
  const std::string before = rows(primary);
  finish_archiving(primary);
  catch_up(standby, primary);
  standby.stop();

  const std::string traces = standby.folder("traces");
  const std::string configuration = content_of(standby.path("postgresql.conf"));
  standby.configure({{"archive_mode", "always"},
                     // A server that tried to listen here would not start.
                     {"unix_socket_directories", traces + "/missing"},
                     {"external_pid_file", traces + "/pid"},
                     {"restore_command", "touch " + traces + "/%f; false"},
                     {"archive_cleanup_command", "touch " + traces + "/cleanup"},
                     {"recovery_end_command", "touch " + traces + "/end"},
                     {"recovery_min_apply_delay", "1d"},
                     {"shared_preload_libraries", "not_installed_here"}});
  refused(standby, "Either vacuum the stopped primary");
  refused(standby, "--promote", {"--recover"});

  const Fingerprint archived = fingerprint_of(archive);
  const std::size_t logged = primary.log().size();
  const Json report = standby.report(kTableT + kThorough + Words{"--promote"});
  CHECK(mentions(report["notes"].dump(), "primary on timeline 2"));
  CHECK(mentions(report["notes"].dump(), "up to a transaction of"));
  CHECK_FALSE(mentions(primary.log().substr(logged), "connection received"));
  CHECK(path_exists(traces + "/00000002.history"));
  for (const std::string& name : list_directory(traces)) CHECK(name.ends_with(".history"));
  CHECK(differences(archived, fingerprint_of(archive)).empty());
  CHECK(timeline_of(standby) == "2");

  // It takes over, and the old primary's backup is restored across both timelines.
  primary.stop(Shutdown::immediate);
  write_file(standby.path("postgresql.conf"), configuration);
  standby.start();
  const std::string wanted = state_of(standby);
  finish_archiving(standby);
  restore(backup, archive);
  CHECK(state_of(backup) == wanted);
  intact(backup, before);
}

TEST_CASE("--promote takes a standby that never ran or that crashed, and others follow it") {
  Cluster primary = busy_primary();
  Cluster cold = primary.standby();
  Cluster sibling = cold.clone();
  Cluster crashed = running_standby(primary);
  crashed.stop(Shutdown::immediate);
  crashed.tool(kTableT + kThorough + Words{"--promote"});
  is_vacuumed_primary(crashed, rows(primary));

  primary.stop();
  cold.tool(with_bindir("--promote"));
  cold.tool(with_bindir("--promote"));  // finds a primary
  CHECK(timeline_of(cold) == "2");
  cold.start();
  write_file(sibling.path("postgresql.auto.conf"),
             fmt::format("primary_conninfo = 'host={} port={} user=postgres'\n", cold.address()[1],
                         cold.address()[3]));
  sibling.start();
  follows(sibling, cold);
}

TEST_CASE("--promote refuses a restore that is meant to end elsewhere", "[short]") {
  Cluster primary = lean_cluster();
  primary.start();
  const Cluster backup = base_backup(primary);
  backup.signal_recovery();
  backup.configure({{"restore_command", "false"}});
  const auto is_sent_to_server = [&](const std::string& cause) {
    for (const Words& flags : {Words{}, with_bindir("--recover"), with_bindir("--promote")}) {
      const std::string told = backup.tool(flags, 1).err;
      CHECK(mentions(told, cause));
      CHECK(mentions(told, "Start the server"));
      CHECK_FALSE(mentions(told, "--promote"));
    }
  };
  const Fingerprint before = backup.fingerprint();
  is_sent_to_server("restore from an archive");
  CHECK(differences(before, backup.fingerprint()).empty());

  if (server_major() >= 12) remove_path(backup.path("recovery.signal"));
  backup.signal_standby();
  backup.configure({{"recovery_target_name", "before the accident"}});
  is_sent_to_server("recovery_target_name is set");
}

TEST_CASE("--promote takes a timeline that the archive lacks, and keeps all WAL of its own",
          "[short]") {
  Cluster primary = lean_cluster();
  const std::string archive = archive_of(primary);
  primary.start();
  primary.sql(bloated(100));
  Cluster first = running_standby(primary);
  Cluster second = running_standby(primary);
  promote(first);
  wait_until([&] { return path_exists(archive + "/00000002.history"); }, "it is archived");
  primary.sql("insert into t values (-1, 1, -1, 'after the first promotion')");
  catch_up(second, primary);
  second.stop();
  refused(second, "Set restore_command", with_bindir("--promote"));
  const std::string history = archive + "/00000002.history";
  output_of({"mv", history, history + ".gz"});
  refused(second, "Set restore_command", with_bindir("--promote"));
  output_of({"mv", history + ".gz", history});
  const Cluster unaware = second.clone();
  unaware.configure({{"archive_command", "some-archiver push %p"}});
  CHECK(mentions(unaware.report(with_bindir("--promote"))["notes"].dump(), "could not be asked"));

  second.configure({{"restore_command", "/nowhere/fetch %f %p"}});
  CHECK(mentions(second.tool(with_bindir("--promote"), 1).err, "Make restore_command work"));
  CHECK(path_exists(second.standby_file()));
  const Cluster apart = second.clone();
  apart.configure({{"archive_mode", "off"}});
  apart.tool(with_bindir("--promote"));

  second.configure({{"restore_command", fmt::format("cp {}/%f %p", archive)}});
  second.tool(with_bindir("--promote"));
  CHECK(timeline_of(second) == "3");
  CHECK(second.number("select count(*) from t") == 51);
}

TEST_CASE("a promotion that fails leaves a standby, and one that is killed can be run again",
          "[short]") {
  Cluster primary = busy_primary();
  Cluster standby = base_backup(primary, {"--wal-method=none", "--write-recovery-conf"});
  standby.configure({{"log_min_messages", "panic"}, {"restore_command", "false"}});
  Cluster without_wal = standby.clone();
  remove_path(without_wal.standby_file());
  CHECK(mentions(without_wal.tool(with_bindir("--recover"), 1).err, "checkpoint record"));
  CHECK(path_exists(without_wal.path("backup_label")));

  const std::string own_settings = content_of(standby.standby_file());
  CHECK(mentions(standby.tool(with_bindir("--promote"), 1).err, "checkpoint record"));
  CHECK(content_of(standby.standby_file()) == own_settings);
  CHECK_FALSE(path_exists(standby.path("recovery.signal")));
  standby.start();
  catch_up(standby, primary);
  standby.stop();

  const std::string bindir =
      wrapped_server(standby, R"([ "$1" != --single ] || exec sleep 300; exec $real "$@")");
  Process run = standby.spawn({"--promote", "--pg-bindir", bindir});
  const auto has_begun = [&] {
    return server_major() >= 12 ? !path_exists(standby.standby_file())
                                : content_of(standby.standby_file()) != own_settings;
  };
  wait_until(has_begun, "the promotion begins");
  run.kill();
  refused(standby, "--promote");
  standby.tool(with_bindir("--promote"));
  CHECK(timeline_of(standby) == "2");
  if (server_major() < 12) CHECK(content_of(standby.path("recovery.done")) == own_settings);
  CHECK_FALSE(path_exists(standby.path("recovery.conf.pgpvac-offline")));
  is_vacuumed_primary(standby, rows(primary));
}

TEST_CASE("recovery finds a configuration in a folder of its own, and does without any") {
  Cluster cluster = busy_primary(lean_cluster({{"wal_level", "logical"},
                                               {"wal_log_hints", "on"},
                                               {"track_commit_timestamp", "on"},
                                               {"max_replication_slots", "12"}}));
  if (server_major() >= 18) {
    cluster.stop();
    cluster.configure({{"max_active_replication_origins", "12"}});
    cluster.start();
  }
  cluster.sql(R"(select pg_create_logical_replication_slot('reader', 'test_decoding');
      select pg_create_physical_replication_slot('s' || i) from generate_series(1, 11) i;
      select pg_replication_origin_create('o' || i) from generate_series(1, 12) i;
      select pg_replication_origin_advance('o' || i, '0/1') from generate_series(1, 12) i)");
  const std::string committed =
      "select pg_xact_commit_timestamp(xmin) from pg_class where relname = 't'";
  const std::string when = cluster.sql(committed);
  const std::string before = rows(cluster);
  cluster.stop();

  // As on Debian.
  const std::string etc = cluster.folder("etc");
  const std::string configuration = content_of(cluster.path("postgresql.conf"));
  const std::string statistics = cluster.folder("statistics");
  write_file(etc + "/postgresql.conf",
             fmt::format("{}data_directory = '{}'\nhba_file = '{}'\ninclude 'more.conf'\n",
                         configuration, cluster.data(), cluster.path("pg_hba.conf")));
  write_file(etc + "/more.conf",
             server_major() < 15 ? fmt::format("stats_temp_directory = '{}'\n", statistics) : "");
  remove_path(cluster.path("postgresql.conf"));
  Process server({{server_program("postgres"), "-D", cluster.data(), "-c",
                   "config_file=" + etc + "/postgresql.conf", "-p", cluster.address()[3]}});
  wait_until([&] { return mentions(server.err(), "ready to accept"); }, "the server starts");
  server.signal(SIGQUIT);
  server.wait();
  remove_path(statistics);  // by a reboot

  Cluster named = cluster.clone();
  Cluster bare = cluster.clone();
  remove_path(named.path("postmaster.opts"));
  remove_path(bare.path("postmaster.opts"));
  // Its settings were on the command line, which a base backup does not record.
  Cluster unrecorded = bare.clone();
  write_file(unrecorded.path("postgresql.conf"), "");
  unrecorded.tool(with_bindir("--recover"));
  const std::string oldest_wal = list_directory(bare.path("pg_wal")).front();
  cluster.tool(kTableT + kThorough + Words{"--recover"});
  const Finished done =
      attempt({.words = Words{tool_path(), named.data(), "--config-file", "postgresql.conf"} +
                        with_bindir("--recover"),
               .directory = etc});
  CHECK(done.exit_code == 0);
  bare.tool(with_bindir("--recover"));

  for (Cluster* recovered : {&cluster, &named, &bare, &unrecorded}) {
    CHECK(recovered->control("wal_level setting") == "logical");
    CHECK(recovered->control("wal_log_hints setting") == "on");
    CHECK(list_directory(recovered->path("pg_wal")).front() == oldest_wal);
    write_file(recovered->path("postgresql.conf"), configuration);
    CHECK(recovered->sql(committed) == when);
  }
  is_vacuumed_primary(bare, before);
}

TEST_CASE("a server that cannot do the recovery is refused before anything changes") {
  Cluster cluster = lean_cluster();
  cluster.start();
  cluster.stop(Shutdown::immediate);
  const auto from = [](const std::string& bindir) {
    return Words{"--recover", "--pg-bindir", bindir};
  };
  refused(cluster, "holds no postgres", from(cluster.path("missing")));
  refused(cluster, "holds no postgres", from(cluster.data()));
  const std::string older = wrapped_server(cluster, "echo 'postgres (PostgreSQL) 12.22'");
  refused(cluster, fmt::format("holds PostgreSQL 12, but this cluster is of {}", server_major()),
          from(older));

  const std::string configuration = content_of(cluster.path("postgresql.conf"));
  cluster.configure({{"no_such_setting", "1"}});
  refused(cluster, "no_such_setting", {"--recover"});
  write_file(cluster.path("postgresql.conf"), configuration);

  const Folder failing;
  write_program(failing / "postgres", fmt::format(R"(#!/bin/sh
                 [ "$1" = --single ] || exec {} "$@"
                 echo 'FATAL:  could not extend file "base/5/1": No space left on device')",
                                                  server_program("postgres")));
  const std::string told = cluster.tool(from(failing.path()), 1).err;
  CHECK(mentions(told, "Free some space"));
  CHECK_FALSE(mentions(told, "archive"));

  // The search passes over what is not the right program.
  remove_path(cluster.path("postmaster.opts"));
  const std::string folder = cluster.folder("postgres");
  const Finished done =
      attempt({Words{tool_path(), cluster.data(), "--recover", "-d", "postgres"},
               {fmt::format("PATH={}:{}:{}", parent_path(folder), older, server_bindir())}});
  INFO(done.err);
  CHECK(done.exit_code == 0);
}

TEST_CASE("recovery does not reach into the original's tablespaces") {
  Cluster primary = lean_cluster();
  primary.start();
  const std::string space = primary.folder("space");
  primary.sql(fmt::format("create tablespace s location '{}'", space));
  const Cluster archive = base_backup(primary, {"--format=tar", "--wal-method=fetch"});
  const Cluster backup = Cluster::blank();
  output_of({"tar", "-xf", archive.path("base.tar"), "-C", backup.folder("data")});
  refused(backup, "tablespace_map", with_bindir("--recover"));

  primary.stop(Shutdown::immediate);
  const Cluster copy = Cluster::blank();
  copy_folder(primary.data(), copy.data());
  refused(copy, "--follow-links", {"--recover"});
}

TEST_CASE("recovery does not point a copy's link back at the original's tablespace") {
  Cluster original = lean_cluster();
  original.start();
  const std::string space = original.folder("space");
  original.sql(fmt::format("create tablespace s location '{}'", space));
  original.sql("set default_tablespace = s;" + bloated(100));
  original.stop(Shutdown::immediate);
  const Cluster copy = original.clone();
  const Fingerprint before = fingerprint_of(space);
  refused(copy, "and write to " + space + ", instead of",
          with_bindir("--recover") + Words{"--follow-links"});
  CHECK(differences(before, fingerprint_of(space)).empty());
  original.tool(with_bindir("--recover"));

  // Once it is dropped, only the WAL knows of a tablespace.
  original.start();
  const std::string brief = original.folder("brief");
  Cluster backup = base_backup(
      original, {"--wal-method=none", "--tablespace-mapping", space + "=" + copy.folder("own")});
  original.sql(fmt::format("create tablespace brief location '{}'", brief));
  original.sql("drop tablespace brief");
  original.stop(Shutdown::immediate);
  remove_path(backup.path("pg_wal"));
  copy_folder(original.path("pg_wal"), backup.path("pg_wal"));
  refused(backup, brief + ", which may be the original's", with_bindir("--recover"));
  remove_path(brief);
  refused(backup, brief + ", which does not exist", with_bindir("--recover"));
  original.folder("brief");
  backup.tool(with_bindir("--recover") + Words{"--follow-links"});
  original.tool(with_bindir("--recover"));
  CHECK(backup.number("select count(*) from t") == 50);
}

TEST_CASE("a CREATE TABLESPACE is found behind whatever else the WAL holds", "[short]") {
  if (server_major() < 12) SKIP("it needs small WAL segments that are not recycled");
  Cluster primary = lean_cluster({{"wal_recycle", "off"}, {"restore_command", "false"}});
  primary.start();
  const bool backs_up_in_place_tablespaces = server_major() >= 16;
  if (backs_up_in_place_tablespaces) {
    const Session session = primary.connect();
    session.sql("set allow_in_place_tablespaces = on");
    session.sql("create tablespace inside location ''");
  }
  const Cluster standby = base_backup(primary, {"--wal-method=none", "--write-recovery-conf"});
  if (backs_up_in_place_tablespaces) primary.configure({{"allow_in_place_tablespaces", "on"}});
  const std::string long_record = "select pg_logical_emit_message(true, '', repeat('x', 2500000))";

  // A crash cuts a record off, and the next start goes on from there.
  primary.sql(long_record);
  const std::string last = primary.sql("select pg_walfile_name(pg_current_wal_insert_lsn())");
  primary.stop(Shutdown::immediate);
  remove_path(primary.path("pg_wal/" + last));
  primary.sql("select 1");
  primary.signal_recovery();
  primary.start();
  wait_for(primary, "not pg_is_in_recovery()");
  primary.sql(long_record);
  primary.sql("select pg_switch_wal()");
  const std::string space = primary.folder("space");
  primary.sql(fmt::format("create tablespace s location '{}'", space));
  primary.stop();
  REQUIRE(timeline_of(primary) == "2");

  remove_path(standby.path("pg_wal"));
  copy_folder(primary.path("pg_wal"), standby.path("pg_wal"));
  refused(standby, space + ", which another cluster uses", {"--promote", "--follow-links"});

  // With a folder of its own there, it follows the timeline that pg_wal knows.
  remove_path(space);
  primary.folder("space");
  standby.tool({"--promote", "--follow-links", "--pg-bindir", server_bindir(), "-t", "pg_am"});
  CHECK(timeline_of(standby) == "3");
  CHECK(list_directory(space).size() == 1);
}

}  // namespace pgpvac::test
