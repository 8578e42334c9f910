// What prepared transactions, slots and other blockers still need stays, and they are named.
#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// The one blocker of a run is of this kind, a dry run shows it too, and its hint clears the way.
void hint_removes_blocker(Cluster& cluster, const std::string& kind, const std::string& name) {
  cluster.sql(spend_xids(100));
  const Json plan = cluster.report({"--freeze", "--dry-run"});
  const Json held = cluster.report({"--freeze"});
  CHECK(plan["blockers"].dump() == held["blockers"].dump());
  CHECK(held["ages"]["xid_after"].number() >= 100);
  REQUIRE(held["blockers"].texts("kind") == Words{kind});

  const Json blocker = held["blockers"][0];
  CHECK(mentions(blocker["name"].text(), name));
  CHECK(blocker["xid_age"].number() >= 100);
  const std::string database = blocker["database"].text();
  cluster.sql(blocker["hint"].text(), database.empty() ? "template1" : database);
  CHECK(cluster.report({"--freeze"})["ages"]["xid_after"].number() < 10);
}

}  // namespace

TEST_CASE("a prepared transaction and its subtransactions stay undecided", "[short]") {
  Cluster cluster = cluster_with(bloated(4000) + R"(
      begin; insert into t values (-1);
      savepoint kept; delete from t where a between 1 and 99;
      savepoint undone; insert into t values (-2); delete from t where a = 101; rollback to undone;
      do $$ begin for i in 1..100 loop
        begin insert into t values (-100 - i); exception when others then raise; end;
      end loop; end $$;
      prepare transaction 'it''s pending';
      delete from t where a > 3000)");
  const Json report = same_as_server(cluster, kTableT + kThorough);
  CHECK(table_in(report)["tuples_not_removable"].number() == 500);

  const std::string counts = R"(select count(*) filter (where a < 0),
                                       count(*) filter (where a between 1 and 101) from t)";
  Cluster committed = cluster.clone();
  CHECK(committed.sql("commit prepared 'it''s pending';" + counts) == "101|1");
  sound(committed);
  CHECK(cluster.clone().sql("rollback prepared 'it''s pending';" + counts) == "0|51");
  hint_removes_blocker(cluster, "prepared_transaction", "it's pending");
}

TEST_CASE("a prepared transaction keeps its row locks, in multixacts too") {
  Cluster cluster = cluster_with(R"(create table t(a int primary key, b int);
                                    insert into t select i, 0 from generate_series(1, 100) i)");
  cluster.start();
  {
    // The multixacts also have members that are older than the prepared transaction.
    const Session older = cluster.connect();
    older.sql("begin; select from t where a in (2, 5) for share; update t set b = 1 where a = 3");
    cluster.sql(R"(begin; select from t where a <= 4 for key share; prepare transaction 'locker')");
    older.sql("commit; update t set b = 2 where a = 4");
  }
  cluster.stop();
  const std::string before = rows_of_copy(cluster);
  cluster.tool(kThorough);

  const Running server(cluster);
  const std::string lockable = "select count(*) from (select from t for update skip locked) free";
  CHECK(cluster.number(lockable) == 96);
  intact(cluster, before);
  CHECK(cluster.number("commit prepared 'locker'; vacuum freeze;" + lockable) == 100);
}

TEST_CASE("the index pages that a prepared serializable transaction has read stay") {
  Cluster cluster = cluster_with(bloated(8000) + R"(
      delete from t where a between 2000 and 6000;
      set enable_seqscan = off; set enable_bitmapscan = off;
      begin isolation level serializable; select from t where a = 4001; prepare transaction 'reader')");
  const Json indexes = table_in(cluster.report(kTableT + kThorough))["indexes"];
  CHECK(indexes.find("name", "t_a_idx")["entries_removed"].number() == 6000);
  CHECK(indexes.find("name", "t_a_idx")["pages_deleted"].number() == 0);

  const Running server(cluster);
  sound(cluster);
  CHECK(cluster.sql(R"(select type from pg_locks, bt_page_stats('t_a_idx', page)
                       where mode = 'SIReadLock' and relation = 't_a_idx'::regclass)") == "l");
}

TEST_CASE("a table is skipped while a prepared transaction holds a lock that keeps VACUUM out",
          "[short]") {
  const std::string work = GENERATE("create index late on t(b, a)",
                                    "lock t in share update exclusive mode", "truncate t");
  CAPTURE(work);
  Cluster cluster = cluster_with(bloated(2000) + R"(
      create table other as select * from t; delete from other where a < 100)");
  const std::string heap = cluster.file_of("t");
  cluster.sql("begin;" + work + "; prepare transaction 'holder'");
  const std::string untouched = content_of(heap);

  const Json report = cluster.report(kThorough, 3);
  CHECK(report["problems"].find("relation", "public.t")["code"].text() == "table_locked");
  CHECK((content_of(heap) == untouched));
  CHECK(table_in(report, "other")["tuples_removed"].number() == 50);

  const Running server(cluster);
  cluster.sql("commit prepared 'holder'");
  keeps_working(cluster, kRefill);
}

TEST_CASE("a logical slot holds back catalogs, but not ordinary tables", "[short]") {
  if (server_major() < 10) SKIP("this 9.6 has no output plugin");
  Cluster cluster = cluster_with(bloated(1000) + R"(
      create table notes(a int, body text) with (user_catalog_table = true);
      alter table notes alter body set storage external;
      insert into notes select i, repeat('x', 5000) from generate_series(1, 10) i;
      select pg_create_logical_replication_slot('reader', 'test_decoding');
      create table changing(a int, b text); insert into changing values (1, 'one');
      alter table changing drop b; insert into changing values (2); drop table changing;
      delete from t where a < 100; delete from notes)",
                                 {.settings = {{"wal_level", "logical"}}});
  const std::string changes =
      "select data from pg_logical_slot_peek_changes('reader', null, null, 'skip-empty-xacts', "
      "'1')";
  const std::string wanted = cluster.clone().sql(changes);
  REQUIRE(mentions(wanted, "b[text]:'one'"));

  const Json report = cluster.report(kThorough);
  CHECK(table_in(report)["tuples_not_removable"].number() == 0);
  const Json notes = table_in(report, "notes");
  CHECK(notes["tuples_not_removable"].number() == 10);
  // The server would remove these values, although the rows that it keeps point at them.
  const std::string toast = "pg_toast_" + std::to_string(notes["oid"].number());
  CHECK(table_in(report, toast)["tuples_not_removable"].number() == 30);
  sound(cluster);
  CHECK(cluster.sql(changes) == wanted);
  hint_removes_blocker(cluster, "replication_slot", "reader");
}

TEST_CASE("a slot that keeps only a few catalog rows is no blocker until it is old") {
  Cluster cluster = cluster_with(bloated(1000) + R"(
      select pg_create_logical_replication_slot('reader', 'test_decoding');
      create table passing(a int); drop table passing; delete from t where a < 100)",
                                 {.settings = {{"wal_level", "logical"}}});
  const Words flags{"-d", "postgres", "--freeze", "--dry-run"};
  const Json young = cluster.report(flags);
  CHECK(table_in(young, "pg_class")["tuples_not_removable"].number() > 0);
  CHECK(young["blockers"].size() == 0);

  jump_to_xid(cluster, 1 << 20);
  const Json old = cluster.report(flags)["blockers"];
  REQUIRE(old.texts("name") == Words{"reader"});
  CHECK(mentions(old[0]["hint"].text(), "let that catch up"));
}

TEST_CASE("a standby's feedback in a physical slot holds back every table") {
  Cluster primary =
      cluster_with(bloated(1000) + "select pg_create_physical_replication_slot('s1')");
  {
    const Running server(primary);
    Cluster standby = primary.standby();
    standby.configure({{"primary_slot_name", "s1"}, {"hot_standby_feedback", "on"}});
    standby.start();
    wait_for(primary, "xmin is not null from pg_replication_slots");
    standby.stop();
    primary.sql("delete from t where a < 100");
  }
  const Json table = table_in(same_as_server(primary, kTableT + kThorough));
  CHECK(table["tuples_not_removable"].number() == 50);
  hint_removes_blocker(primary, "replication_slot", "s1");
}

TEST_CASE("an orphaned temporary table holds its database's horizon") {
  Cluster cluster;
  cluster.start();
  const Session idle = cluster.connect();  // so that no later session gets the orphan's schema
  const Session lost = cluster.connect();
  lost.sql(R"(create temporary table "Left ""Over" as select 1 a; checkpoint)");
  cluster.stop(Shutdown::immediate);
  hint_removes_blocker(cluster, "orphaned_temporary_table", "Over");
}

TEST_CASE("a table of another access method is left alone, and holds its database's horizon") {
  Cluster cluster = cluster_with(R"(
      create function own_handler(internal) returns table_am_handler
          language internal as 'heap_tableam_handler';
      create access method own type table handler own_handler;
      create table "Exotic" using own as select generate_series(1, 1000) a;
      delete from "Exotic" where a < 500)");
  const std::string heap = cluster.file_of(R"("Exotic")");
  const std::string untouched = content_of(heap);
  cluster.tool({"--freeze"});
  CHECK((content_of(heap) == untouched));
  hint_removes_blocker(cluster, "other_access_method", "Exotic");
}

TEST_CASE("a database that a DROP left invalid is skipped and holds nothing back") {
  Cluster cluster = cluster_with("create database doomed");
  const std::string folder = cluster.path("base/" + cluster.sql(R"(
      update pg_database set datconnlimit = -2 where datname = 'doomed' returning oid)"));
  cluster.sql(spend_xids(100));
  remove_path(folder);
  const Json report = cluster.report({"--freeze"});
  CHECK_FALSE(mentions(report["tables"].dump(), "doomed"));
  CHECK(report["ages"]["xid_after"].number() < 10);
  sound(cluster);
}

TEST_CASE("a prepared transaction keeps the table it made, and no dead row of another database") {
  Cluster cluster = cluster_with("create database other;" + bloated(1000));
  cluster.sql(R"(begin; create table unborn as select generate_series(1, 1000) a;
                 create role newcomer; prepare transaction 'maker')",
              "other");
  cluster.sql("delete from t where a < 100;" + spend_xids(100));
  const Json report = same_as_server(cluster, kThorough);
  CHECK(table_in(report)["tuples_not_removable"].number() == 0);
  CHECK(report["ages"]["xid_after"].number() > 100);

  const Running server(cluster);
  CHECK(cluster.number(R"(commit prepared 'maker'; vacuum freeze; grant all on unborn to newcomer;
                          select count(*) from unborn)",
                       "other") == 1000);
  sound(cluster, "other");
}

}  // namespace pgpvac::test
