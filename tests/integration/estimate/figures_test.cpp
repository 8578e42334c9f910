// An estimate's figures and refusals, against those of a dry run.
#include "integration/estimate/comparing.hpp"

namespace pgpvac::test {

TEST_CASE("an estimate counts a small table's rows as a dry run does", "[short]") {
  const Cluster cluster = cluster_with(bloated(20'000) + R"(
      update t set b = b + 1 where a % 7 = 0; delete from t where a > 15000)");
  for (const Words& flags : {kTableT, kTableT + Words{"--full"}}) {
    if (flags != kTableT && server_major() < 12) break;
    CAPTURE(flags);
    const Json estimate = cluster.report(flags + kEstimate);
    const Json exact = cluster.report(flags + Words{"--dry-run"});
    CHECK(estimate["estimate"].flag());
    CHECK(estimate["dry_run"].flag());
    CHECK(table_in(estimate)["pages_sampled"].number() == table_in(exact)["pages"].number());
    for (const char* key : {"tuples_removed", "tuples_frozen", "tuples_live", "pages_written",
                            "pages_truncated", "bytes_freed", "xid_age_before", "xid_age_after"}) {
      CAPTURE(key);
      CHECK(table_in(estimate)[key].number() == table_in(exact)[key].number());
    }
    check_near(table_in(estimate), table_in(exact), "bytes_reclaimable", 0.05);
    check_near(estimate, exact, "wal_bytes", 0.25);
  }
  CHECK(mentions(cluster.tool(kTableT + kEstimate).out, "approximate"));
}

TEST_CASE("a sample of a large table comes near the dry run, and is the same each time") {
  // Four rows fill a page. Of the first 12000 pages, which are frozen, a plain vacuum reads none.
  const Cluster cluster = cluster_with(R"(
      create table t(a int primary key, b text) with (fillfactor = 10);
      insert into t select i, repeat('x', 150) from generate_series(1, 120000) i;
      vacuum freeze t;
      delete from t where a > 48000 and (hashint4(a) % 3 = 0 or a > 110000))");
  const Json estimate = cluster.report(kTableT + kEstimate);
  const Json exact = cluster.report(kTableT + Words{"--dry-run"});
  const Json table = table_in(estimate);
  CHECK(table["pages_sampled"].number() < table["pages_scanned"].number());
  for (const char* key : {"pages_scanned", "pages_truncated"})
    check_near(table, table_in(exact), key, 0.001);
  for (const char* key : {"tuples_removed", "pages_written", "bytes_freed", "bytes_reclaimable"})
    check_near(table, table_in(exact), key, 0.03);
  check_near(table["indexes"][0], table_in(exact)["indexes"][0], "pages_written", 0.1);
  check_near(estimate, exact, "wal_bytes", 0.25);
  CHECK(table_in(cluster.report(kTableT + kEstimate + Words{"-j", "3"})).dump() == table.dump());
}

TEST_CASE("an estimate foresees the cluster's age and what holds it back") {
  const Cluster cluster = cluster_with("create table t as select 1 a;" + spend_xids(50) + R"(
      begin; select txid_current(); prepare transaction 'forgotten'; delete from t;)" +
                                       spend_xids(20));
  const Json estimate = cluster.report({"--freeze", "--estimate"});
  const Json exact = cluster.report({"--freeze", "--dry-run"});
  CHECK(estimate["blockers"].texts("name") == Words{"forgotten"});
  CHECK(estimate["blockers"].dump() == exact["blockers"].dump());
  CHECK(table_in(estimate)["tuples_not_removable"].number() == 1);
  CHECK(estimate["ages"].dump() == exact["ages"].dump());

  // A server that started now would write 8 GB of pg_subtrans, back to the prepared transaction.
  jump_to_stop_limit(cluster);
  const std::string plan = cluster.tool({"--freeze", "--estimate"}).out;
  CHECK(mentions(plan, "ROLLBACK PREPARED 'forgotten'"));
  CHECK(mentions(plan, "wraparound would still be near"));
}

TEST_CASE("an estimate is refused what the real run would be, and acts on no flag") {
  Cluster cluster = cluster_with(bloated(1000));
  const Running running(cluster);
  const std::string folder = cluster.folder("beside");
  const auto refusal = [&](const Words& flags) {
    return cluster.report(kEstimate + flags, 1)["error"].dump();
  };
  cluster.tool({"--estimate", "--full", "--undo-file", folder + "/undo", "--salvage",
                folder + "/rows", "--time-limit", "1ms"});
  CHECK(fingerprint_of(folder).empty());

  write_file(folder + "/undo", "");
  CHECK(mentions(refusal({"--undo-file", folder + "/undo"}), "exists already"));
  CHECK(mentions(refusal({"-t", "no_such_table"}), "CHECKPOINT"));
  CHECK(mentions(refusal({"-d", "no_such_database"}), "CHECKPOINT"));
  cluster.sql("select pg_create_physical_replication_slot('s', true)");
  CHECK(mentions(refusal({"--no-wal"}), "replication slot"));
  output_of({"/bin/chmod", "400", cluster.file_of("t")});
  CHECK(mentions(refusal(kTableT), "Permission denied"));
}

}  // namespace pgpvac::test
