// Nothing that missed a run with --no-wal gets past it, and nothing else is disturbed.
#include <csignal>

#include "wal_readers.hpp"

namespace pgpvac::test {
namespace {

const Words kForcedWithoutWal = kTableT + kThorough + Words{"--no-wal", "--force"};
constexpr const char* kUnknownRecord = "smgr_redo: unknown op code";

// Starts a follower of the running `primary`, which must fail before it has replayed all. Returns
// its log.
std::string log_of_failed_replay(const Cluster& follower, Cluster& primary) {
  const std::string end = primary.sql("select pg_current_wal_flush_lsn()");
  Process server(
      {{server_program("postgres"), "-D", follower.data(), "-p", follower.address()[3]}});
  const Session watcher = primary.connect();
  const auto has_passed = [&] {
    return mentions(server.err(), "archive recovery complete") ||
           watcher.sql("select bool_or(replay_lsn >= '" + end + "') from pg_stat_replication") ==
               "t";
  };
  wait_until([&] { return !server.running() || has_passed(); }, "the follower stops");
  REQUIRE_FALSE(server.running());
  return server.err();
}

// Only up to 13, and only without hot_standby, does replay go on after the record that explains
// why.
std::string expected_complaint(bool has_logical_slot, bool hot) {
  if (has_logical_slot || (server_major() <= 13 && !hot)) return kUnknownRecord;
  return "WAL was generated with";
}

void incremental_backup_needs_a_new_full_one(Cluster& primary, const Cluster& old_full) {
  const Cluster target = Cluster::blank();
  const Finished refusal =
      attempt({Words{server_program("pg_basebackup"), "--pgdata", target.data(), "--no-sync",
                     "--checkpoint=fast", "--incremental", old_full.path("backup_manifest")} +
               primary.address()});
  CHECK(refusal.exit_code != 0);
  CHECK(mentions(refusal.err, "WAL summaries are required"));

  const Cluster full = base_backup(primary);
  const Cluster increment = base_backup(primary, {"--incremental", full.path("backup_manifest")});
  CHECK(mentions(content_of(increment.path("backup_label")), "INCREMENTAL FROM LSN"));
}

}  // namespace

TEST_CASE("standbys, archive recovery and incremental backups all stop at a run with --no-wal",
          "[short]") {
  const bool has_logical_slot = GENERATE(false, true);
  CAPTURE(has_logical_slot);
  if (has_logical_slot && server_major() < 10) return;  // this 9.6 has no output plugin
  const bool has_summaries = server_major() >= 17;
  Cluster stopped = lean_cluster({{"wal_level", "logical"}});
  if (has_summaries) stopped.configure({{"summarize_wal", "on"}});
  const std::string archive = archive_of(stopped);
  Cluster primary = busy_primary(std::move(stopped));
  std::string pending;
  if (has_logical_slot) {
    primary.sql("select pg_create_logical_replication_slot('reader', 'test_decoding');" +
                kChangingSchema);
    pending = changes_in(primary, "reader");
    REQUIRE(mentions(pending, "note[text]:'first'"));
  }
  const Cluster backup = primary.standby();
  backup.configure({{"archive_mode", "off"}});
  primary.stop();
  const std::string last_checkpoint = primary.control("Latest checkpoint location");
  primary.tool(kForcedWithoutWal + Words{"-t", "pg_attribute"});

  // The primary's own recovery starts after the records that stop the others.
  primary.start();
  primary.sql(kChangingSchema);
  primary.stop(Shutdown::immediate);
  primary.start();
  CHECK(mentions(primary.log(), "redo starts at"));
  CHECK(dead_pointers(primary) == 0);
  if (has_logical_slot) CHECK(changes_in(primary, "reader") == pending + "\n" + pending);

  for (const bool hot : {true, false}) {
    CAPTURE(hot);
    const Cluster standby = backup.clone();
    standby.configure({{"hot_standby", hot ? "on" : "off"}});
    CHECK(mentions(log_of_failed_replay(standby, primary),
                   expected_complaint(has_logical_slot, hot)));
    log_of_failed_replay(standby, primary);  // a second start does not get past it either
  }

  finish_archiving(primary);
  remove_path(backup.standby_file());
  if (server_major() >= 10) {
    Cluster early = backup.clone();
    restore(early, archive, {{"recovery_target_lsn", last_checkpoint}});
    CHECK(index_hits(early.connect(), "select * from t where b >= 0") == kRowsKept + kRowsRemoved);
  }
  backup.configure({{"restore_command", "cp " + archive + "/%f %p"}, {"hot_standby", "off"}});
  backup.signal_recovery();
  CHECK(
      mentions(log_of_failed_replay(backup, primary), expected_complaint(has_logical_slot, false)));

  if (has_summaries) incremental_backup_needs_a_new_full_one(primary, backup);
}

TEST_CASE("a standby stops at --full --no-wal before the swap, and the primary has its rows") {
  Cluster primary = busy_primary();
  const std::string old_file = primary.sql("select pg_relation_filepath('t')");
  const Cluster standby = primary.standby();
  const Json report =
      vacuum_between_starts(primary, kTableT + Words{"--full", "--no-wal", "--force"});
  CHECK(table_in(report)["rewritten"].flag());
  CHECK(index_hits(primary.connect(), "select * from t where b >= 0") == kRowsKept);
  CHECK(mentions(log_of_failed_replay(standby, primary), expected_complaint(false, true)));
  // Had it replayed the swap, it would have traded its rows for empty files.
  CHECK(file_size(standby.path(old_file)).value_or(0) > 0);
}

TEST_CASE("pg_rewind neither takes a run with --no-wal back, nor brings a standby past one") {
  Cluster vacuumed = busy_primary();
  Cluster rival = running_standby(vacuumed);
  promote(rival);
  rival.sql("checkpoint");
  vacuumed.stop();
  vacuumed.tool(kForcedWithoutWal);

  const Fingerprint before = vacuumed.fingerprint();
  const Finished refusal = attempt_rewind(vacuumed, rival);
  CHECK(refusal.exit_code != 0);
  CHECK(mentions(refusal.err, "record type is not recognized"));
  CHECK(differences(before, vacuumed.fingerprint()).empty());

  rival.stop();
  vacuumed.start();
  rewind(rival, vacuumed);
  CHECK(mentions(log_of_failed_replay(rival, vacuumed), expected_complaint(false, true)));
}

TEST_CASE(
    "once the fence of a run with --no-wal is lifted, followers stop and the primary does not") {
  const bool records_were_written = GENERATE(false, true);
  CAPTURE(records_were_written);
  Cluster primary = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  primary.sql("select pg_create_logical_replication_slot('reader', 'test_decoding')");
  const Cluster standby = primary.standby();
  primary.stop();

  const std::string control = primary.path("global/pg_control");
  const std::string shut_down = content_of(control);
  Process run = primary.spawn(kForcedWithoutWal + kCrawling);
  wait_until([&] { return content_of(control) != shut_down; }, "the fence is up");
  if (records_were_written) {
    // As after a power cut just before the run's last write.
    const std::string fenced = content_of(control);
    run.signal(SIGINT);
    REQUIRE(run.wait().exit_code == 4);
    overwrite(control, 0, fenced);
  } else {
    run.kill();
  }
  // This run writes WAL, so only the lifting of the fence can stop the standby.
  CHECK(mentions(primary.tool(kTableT + Words{"--force"}).out, "Run --check"));

  primary.start();
  primary.sql(kChangingSchema);
  primary.stop(Shutdown::immediate);
  primary.start();
  CHECK(mentions(changes_in(primary, "reader"), "note[text]:'first'"));
  CHECK(primary.number("select count(*) from t") == kRowsKept);
  CHECK(mentions(log_of_failed_replay(standby, primary), kUnknownRecord));
}

}  // namespace pgpvac::test
