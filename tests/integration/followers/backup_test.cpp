// What reads a run's WAL later: the archive, logical decoding, pg_rewind and incremental backups.
#include <fmt/core.h>

#include "followers.hpp"

namespace pgpvac::test {
namespace {

// Decoding these changes needs catalog rows that are dead by their end.
constexpr const char* kChangingSchema = R"(
    create type mood as enum ('calm');
    create table log(id int primary key, m mood, note text);
    insert into log values (1, 'calm', 'first');
    alter table log rename note to remark; alter type mood rename value 'calm' to 'still';
    update log set remark = 'second';
    alter table log drop remark; insert into log values (2, 'still');
    drop table log; drop type mood;)";

std::string changes_in(Cluster& cluster, const std::string& slot) {
  return cluster.sql(fmt::format(R"(
      select data from pg_logical_slot_peek_changes('{}', null, null, 'include-xids', 'off',
                                                    'skip-empty-xacts', 'on'))",
                                 slot));
}

// The stopped `target` becomes a stopped standby of the running `source`.
void rewind(const Cluster& target, const Cluster& source) {
  const Words address = source.address();
  const Finished done = attempt(
      {{server_program("pg_rewind"), "--target-pgdata", target.data(), "--no-sync",
        "--write-recovery-conf", "--source-server",
        fmt::format("host={} port={} user=postgres dbname=postgres", address[1], address[3])}});
  INFO(done.err);
  REQUIRE(done.exit_code == 0);
  REQUIRE(mentions(done.err, "rewinding from"));
}

}  // namespace

TEST_CASE("point-in-time recovery from the archive goes through a run, or stops before it") {
  Cluster primary = busy_primary();
  primary.sql(kBulk);
  primary.stop();
  const std::string archive = archive_of(primary);
  primary.start();
  Cluster early = base_backup(primary, {"--wal-method=none"});
  Cluster late = early.clone();
  primary.sql("select pg_create_restore_point('before')");
  primary.stop();

  // The run's own checkpoints must not recycle what is not archived yet.
  primary.configure(kLittleWal);
  const Fingerprint archived = fingerprint_of(archive);
  CHECK(primary.report(kThorough)["wal_bytes"].number() > 5 << 20);
  CHECK(differences(archived, fingerprint_of(archive)).empty());
  primary.start();
  const std::string wanted = state_of(primary);
  const std::string wanted_rows = rows(primary);
  primary.sql("select pg_create_restore_point('after'); delete from t");
  finish_archiving(primary);

  restore(late, archive, {{"recovery_target_name", "after"}});
  CHECK(state_of(late) == wanted);
  keeps_working(late, kRefill);

  restore(early, archive, {{"recovery_target_name", "before"}});
  CHECK(index_hits(early.connect(), "select * from t where b >= 0") == kRowsKept + kRowsRemoved);
  intact(early, wanted_rows);
}

TEST_CASE("a logical slot decodes on across a vacuum of the catalogs") {
  Cluster cluster = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  cluster.sql(std::string(kChangingSchema) +
              "select pg_create_logical_replication_slot('reader', 'test_decoding');" +
              kChangingSchema);
  const std::string pending = changes_in(cluster, "reader");
  REQUIRE(mentions(pending, "m[mood]:'calm' note[text]:'first'"));

  const Json attributes =
      table_in(vacuum_between_starts(cluster, kThorough + Words{"-d", "postgres"}), "pg_attribute");
  CHECK(attributes["indexes"].items().at(0)["entries_removed"].number() > 0);
  CHECK(attributes["tuples_not_removable"].number() > 0);
  CHECK(changes_in(cluster, "reader") == pending);
  cluster.sql(kChangingSchema);
  CHECK(changes_in(cluster, "reader") == pending + "\n" + pending);

  // A new slot gets its snapshot although the run took a transaction ID.
  cluster.sql("select pg_create_logical_replication_slot('later', 'test_decoding');" +
              std::string(kChangingSchema));
  CHECK(changes_in(cluster, "later") == pending);
}

TEST_CASE("a logical slot decodes on across a forced run with --no-wal") {
  Cluster cluster = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  cluster.sql("select pg_create_logical_replication_slot('reader', 'test_decoding')");
  vacuum_between_starts(cluster, kTableT + Words{"--no-wal", "--force"});
  cluster.sql(kChangingSchema);
  CHECK(mentions(changes_in(cluster, "reader"), "note[text]:'first'"));
}

TEST_CASE("a logical slot on a standby is invalidated only when its catalog rows go") {
  if (server_major() < 16) return;  // standbys decode from 16 on
  Cluster primary = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  Cluster standby = running_standby(primary);
  Process creating(
      {Words{server_program("pg_recvlogical"), "-d", "postgres", "--slot=reader", "--create-slot"} +
       standby.address()});
  wait_until([&] { return primary.sql("select pg_log_standby_snapshot()"), !creating.running(); },
             "the slot is made");
  primary.sql(std::string(kChangingSchema) + "delete from t where a < 1000");

  vacuum_between_starts(primary, kTableT + kThorough);
  catch_up(standby, primary);
  CHECK(mentions(changes_in(standby, "reader"), "note[text]:'first'"));

  vacuum_between_starts(primary, kThorough + Words{"-d", "postgres"});
  catch_up(standby, primary);
  CHECK(standby.sql("select conflicting from pg_replication_slots") == "t");
}

TEST_CASE("pg_rewind takes back a run on the old primary") {
  Cluster old_primary = busy_primary();
  Cluster new_primary = running_standby(old_primary);
  promote(new_primary);
  old_primary.sql("delete from t where a < 10");
  old_primary.stop();
  CHECK(table_in(old_primary.report(kThorough))["pages_truncated"].number() > 0);

  new_primary.sql("select count(*) from t; checkpoint");  // prunes now, not while it is compared
  rewind(old_primary, new_primary);
  old_primary.start();
  catch_up(old_primary, new_primary);
  CHECK(state_of(old_primary) == state_of(new_primary));
  promote(old_primary);
  intact(old_primary, rows(new_primary));
}

TEST_CASE("pg_rewind makes the old primary follow a standby that the tool promoted") {
  Cluster old_primary = busy_primary();
  Cluster new_primary = running_standby(old_primary);
  new_primary.stop();
  old_primary.sql("delete from t where a < 10");
  old_primary.stop();
  new_primary.tool(kThorough + Words{"--promote"});

  new_primary.start();
  rewind(old_primary, new_primary);
  old_primary.start();
  follows(old_primary, new_primary);
}

TEST_CASE("an incremental backup holds the pages that a run changed") {
  if (server_major() < 17) return;  // incremental backups exist from 17 on
  Cluster primary = busy_primary(lean_cluster({{"summarize_wal", "on"}}));
  // Most of `wide` stays as it is, so that the backup takes single blocks from it.
  primary.sql(kBulk + R"(
      create table wide with (fillfactor = 10) as select generate_series(1, 10000) a;
      create index on wide(a); vacuum freeze wide; delete from wide where a < 500 or a > 9500)");
  const Cluster full = base_backup(primary);
  const std::string file = primary.sql("select pg_relation_filenode('wide')");
  primary.configure(kLittleWal);
  vacuum_between_starts(primary);
  const Cluster increment = base_backup(primary, {"--incremental", full.path("backup_manifest")});
  CHECK(file_size(increment.path("base/5/INCREMENTAL." + file)) > 20 * 8192U);

  Cluster combined = Cluster::blank();
  output_of({server_program("pg_combinebackup"), "--no-sync", "--output", combined.data(),
             full.data(), increment.data()});
  combined.start();
  CHECK(dead_pointers(combined, "wide") == 0);
  CHECK(index_hits(combined.connect(), "select * from wide where a > 0") == 9001);
  const std::string size = "select pg_relation_size('wide')";
  CHECK(combined.sql(size) == primary.sql(size));
  CHECK(state_of(combined) == state_of(primary));
  intact(combined, rows(primary));
}

}  // namespace pgpvac::test
