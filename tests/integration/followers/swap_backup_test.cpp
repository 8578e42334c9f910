// What reads the WAL of --full later: the archive, logical decoding, pg_rewind and incremental
// backups.
#include <fmt/core.h>

#include "support/skip.hpp"
#include "swap.hpp"
#include "wal_readers.hpp"

namespace pgpvac::test {
namespace {

// Rewrites a table of a stopped cluster, and returns pg_waldump's account of that.
std::string wal_of_rewriting(const Cluster& cluster, const std::string& table,
                             const Words& flags = {}) {
  const std::string start = cluster.control("Latest checkpoint location");
  cluster.tool(Words{"--full", "-d", "postgres", "-t", table} + flags);
  return output_of({server_program("pg_waldump"), "-p", cluster.path("pg_wal"), "-s", start, "-e",
                    cluster.control("Latest checkpoint location")});
}

// Has recovery stop just before the first record whose line in `wal` has these words.
Settings stop_before(const std::string& wal, const std::string& words) {
  const std::size_t found = wal.find(words);
  INFO(words);
  REQUIRE(found != std::string::npos);
  const std::string label = "lsn: ";
  const std::size_t lsn = wal.rfind(label, found) + label.size();
  return {{"recovery_target_lsn", wal.substr(lsn, wal.find(',', lsn) - lsn)},
          {"recovery_target_inclusive", "off"}};
}

}  // namespace

TEST_CASE("point-in-time recovery stops before, inside or after a swap") {
  Cluster stopped = lean_cluster();
  const std::string archive = archive_of(stopped);
  Cluster primary = busy_primary(std::move(stopped));
  const Cluster backup = base_backup(primary, {"--wal-method=none"});
  const std::string old_file = current_file(primary, "t");
  const std::string old_rows = rows(primary);
  primary.stop();
  const std::string table_wal = wal_of_rewriting(primary, "t");
  const std::string catalog_wal = wal_of_rewriting(primary, "pg_attribute");
  primary.start();
  const std::string new_rows = rows(primary);
  REQUIRE(new_rows != old_rows);
  finish_archiving(primary);

  const auto recovers_to = [&](const Settings& target, bool is_swapped) {
    Cluster restored = backup.clone();
    restore(restored, archive, target);
    CHECK(mentions(restored.log(), "recovery stopping before"));
    CHECK((current_file(restored, "t") != old_file) == is_swapped);
    CHECK(path_exists(restored.path(old_file)) != is_swapped);
    intact(restored, is_swapped ? new_rows : old_rows);
    // New files must not collide with those that the run had made by then.
    restored.sql("vacuum full t, pg_attribute");
  };
  {
    INFO("the new files are written, and the swap has not begun");
    recovers_to(stop_before(table_wal, "desc: LOCK xid"), false);
  }
  {
    INFO("pg_class has the new rows, which are not committed");
    recovers_to(stop_before(table_wal, "desc: COMMIT"), false);
  }
  {
    INFO("the map names a catalog's new files, and their transaction is not committed");
    REQUIRE(catalog_wal.find("rmgr: RelMap") < catalog_wal.find("desc: COMMIT"));
    recovers_to(stop_before(catalog_wal, "desc: COMMIT"), true);
  }

  Cluster late = backup.clone();
  restore(late, archive);
  same_after_swap(late, primary);
  intact(late, new_rows);
}

TEST_CASE("a logical slot decodes across a swap, and the catalogs that it reads stay") {
  Cluster cluster = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  cluster.sql(
      "alter table t replica identity full, add body text, alter body set storage external");
  const std::string changes = R"(
      insert into t values (0, 0, 0, '', repeat('toasted ', 1000));
      update t set b = 1 where a = 0; delete from t where a = 0;)" +
                              kChangingSchema;
  cluster.sql("select pg_create_logical_replication_slot('reader', 'test_decoding');" + changes);
  const std::string pending = changes_in(cluster, "reader");
  REQUIRE(mentions(pending, "table public.t: INSERT"));
  REQUIRE(mentions(pending, "toasted toasted"));

  const Json report = vacuum_between_starts(cluster, {"--full", "--min-bloat", "0"});
  for (const char* table : {"t", "pg_largeobject"}) {
    CAPTURE(table);
    CHECK(table_in(report, table)["rewritten"].flag());
  }
  for (const char* catalog : {"pg_class", "pg_attribute", "pg_enum"}) {
    CAPTURE(catalog);
    CHECK_FALSE(table_in(report, catalog)["rewritten"].flag());
  }
  CHECK(changes_in(cluster, "reader") == pending);
  cluster.sql(changes);
  CHECK(changes_in(cluster, "reader") == pending + "\n" + pending);
  cluster.sql("select pg_create_logical_replication_slot('later', 'test_decoding');" + changes);
  CHECK(changes_in(cluster, "later") == pending);

  // A table that is declared a catalog counts as one, and skipping a named one is a problem.
  cluster.sql("create table lookup with (user_catalog_table = true) as select 1 a");
  cluster.stop();
  const Json named =
      cluster.report({"--full", "-d", "postgres", "-t", "pg_attribute", "-t", "lookup"}, 3);
  CHECK(named["problems"].size() == 2);
  for (const Json& problem : named["problems"].items())
    CHECK(mentions(problem.dump(), "replication slot"));
  CHECK_FALSE(table_in(named, "lookup")["rewritten"].flag());
}

TEST_CASE("a standby's logical slot decodes rightly after a run whose horizon is held back") {
  if (server_major() < 16) SKIP("standbys decode from 16 on");
  Cluster primary = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  primary.sql("vacuum freeze");
  Cluster standby = decoding_standby(primary);
  primary.sql("begin; select txid_current(); prepare transaction 'open'");
  primary.sql(kChangingSchema);
  catch_up(standby, primary);
  const std::string pending = changes_in(standby, "reader");
  REQUIRE(mentions(pending, "note[text]:'first'"));

  // Nothing that the slot needs could be removed or frozen, so it would not learn that rows moved.
  const Json held = vacuum_between_starts(primary, {"--full", "--min-bloat", "0"});
  CHECK(table_in(held)["rewritten"].flag());
  CHECK_FALSE(table_in(held, "pg_attribute")["rewritten"].flag());
  catch_up(standby, primary);
  CHECK(changes_in(standby, "reader") == pending);
}

// The WAL is the judge, as the server may invalidate such a slot by its own pruning at any time.
TEST_CASE("only a catalog's own dead rows make its swap invalidate a standby's logical slots") {
  if (server_major() < 17) SKIP("pg_waldump shows the flag from 17 on");
  Cluster cluster = busy_primary(lean_cluster({{"wal_level", "logical"}}));
  cluster.sql("vacuum freeze pg_am");
  cluster.sql("create schema gone; drop schema gone");
  cluster.stop();
  const std::string together = wal_of_rewriting(cluster, "t", {"-t", "pg_am"});
  CHECK(mentions(together, "isCatalogRel: F"));
  CHECK_FALSE(mentions(together, "isCatalogRel: T"));
  CHECK(mentions(wal_of_rewriting(cluster, "pg_namespace"), "isCatalogRel: T"));
}

TEST_CASE("pg_rewind takes back one swap, and brings the old primary past another") {
  Cluster old_primary = busy_primary();
  Cluster new_primary = running_standby(old_primary);
  promote(new_primary);
  old_primary.sql("delete from t where a < 10");
  old_primary.stop();
  old_primary.tool(kRewriteT + Words{"-t", "pg_class"});
  // The other side swaps another catalog, whose new files may get the same numbers.
  vacuum_between_starts(new_primary, {"--full", "-d", "postgres", "-t", "pg_attribute"});

  new_primary.sql("select count(*) from t; checkpoint");  // prunes now, not while it is compared
  rewind(old_primary, new_primary);
  old_primary.start();
  catch_up(old_primary, new_primary);
  same_after_swap(old_primary, new_primary);
  promote(old_primary);
  intact(old_primary, rows(new_primary));
}

TEST_CASE("an incremental backup holds the new files of a swap, and not the old") {
  if (server_major() < 17) SKIP("incremental backups exist from 17 on");
  Cluster primary = busy_primary(lean_cluster({{"summarize_wal", "on"}}));
  const Cluster full = base_backup(primary);
  vacuum_between_starts(primary, kRewriteT + Words{"-t", "pg_class"});
  const Cluster increment = base_backup(primary, {"--incremental", full.path("backup_manifest")});

  Cluster combined = Cluster::blank();
  output_of({server_program("pg_combinebackup"), "--no-sync", "--output", combined.data(),
             full.data(), increment.data()});
  combined.start();
  CHECK(dead_pointers(combined) == 0);
  same_after_swap(combined, primary);
  intact(combined, rows(primary));
}

}  // namespace pgpvac::test
