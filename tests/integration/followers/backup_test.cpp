// What reads a run's WAL later: the archive, logical decoding, pg_rewind and incremental backups.
#include <fmt/core.h>

#include "support/skip.hpp"
#include "wal_readers.hpp"

namespace pgpvac::test {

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
  cluster.sql(kChangingSchema +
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
              kChangingSchema);
  CHECK(changes_in(cluster, "later") == pending);
}

TEST_CASE("a logical slot on a standby outlasts the unlinking of GIN pages") {
  if (server_major() < 16) SKIP("standbys decode from 16 on");
  Cluster primary = lean_cluster({{"wal_level", "logical"}});
  primary.start();
  primary.sql(R"(
      create table t with (user_catalog_table = true) as
          select a, '{1}'::int[] tags from generate_series(1, 40000) a;
      create index on t using gin(tags); delete from t where a between 100 and 39000)");
  Cluster standby = decoding_standby(primary);
  const Json table = table_in(vacuum_between_starts(primary, kTableT + kThorough));
  CHECK(table["indexes"][0]["pages_deleted"].number() > 0);
  catch_up(standby, primary);
  CHECK(standby.sql("select conflicting from pg_replication_slots") == "f");
}

TEST_CASE("a logical slot on a standby is invalidated only when its catalog rows go", "[short]") {
  if (server_major() < 16) SKIP("standbys decode from 16 on");
  Cluster primary = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  Cluster standby = decoding_standby(primary);
  primary.sql(kChangingSchema + "delete from t where a < 1000");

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

TEST_CASE("an incremental backup holds the pages that a run changed", "[short]") {
  if (server_major() < 17) SKIP("incremental backups exist from 17 on");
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
