// The rescue, and counters that pass 2^32.
#include <fmt/core.h>

#include "support/integration.hpp"
#include "support/skip.hpp"

namespace pgpvac::test {
namespace {

// Leaves a multixact in each of t's first rows: some with lockers only, some with an updater.
const std::string kMakeMultixacts = [] {
  std::string script;
  for (int i = 1; i <= 200; ++i) {
    script += fmt::format(
        "begin; select from t where a = {0} for key share; savepoint s; {1} where a = {0} {2}; "
        "{3};",
        2 * i - 1, i % 3 == 0 ? "select from t" : "update t set b = b + 1",
        i % 3 == 0 ? "for share" : "", i % 5 == 0 ? "rollback" : "commit");
  }
  return script;
}();

std::uint32_t control_number(const Cluster& cluster, const std::string& field) {
  return static_cast<std::uint32_t>(std::stoul(cluster.control("Latest checkpoint's " + field)));
}

}  // namespace

TEST_CASE("a cluster that refuses writes accepts them the moment it starts again", "[short]") {
  Cluster cluster = cluster_with(bloated(5000) + "create database other");
  const std::string before = rows_of_copy(cluster);
  jump_to_stop_limit(cluster);
  const std::uint32_t age = next_xid(cluster) - oldest_xid(cluster);

  CHECK(cluster.clone().report({"--freeze"})["ages"]["xid_after"].number() <= 1);

  // Part of the cluster is not enough, and the report does not pretend so.
  const Json part = cluster.report({"-d", "postgres"});
  CHECK(part["ages"]["xid_after"].number() == age);

  const Json report = cluster.report({"-j", "4"});
  stopped_cleanly(cluster);
  CHECK(report["ages"]["xid_before"].number() == age);
  CHECK(report["ages"]["xid_after"].number() == next_xid(cluster) - oldest_xid(cluster));
  CHECK(report["ages"]["xid_after"].number() <= 50'000'000);

  const Running server(cluster);
  CHECK(cluster.connect().error_of("select txid_current()").empty());
  CHECK(cluster.number("select max(age(datfrozenxid)) from pg_database") <= 50'000'010);
  intact(cluster, before);
  sound(cluster, "other");
  CHECK_FALSE(mentions(cluster.log(), "must be vacuumed"));
}

TEST_CASE("after a rescue, new transactions keep their commit timestamps") {
  Cluster cluster =
      cluster_with("create table t(a int)", {.settings = {{"track_commit_timestamp", "on"}}});
  const std::uint32_t wrap = oldest_xid(cluster) + (1U << 31);
  jump_to_xid(cluster, wrap - 20'000'000);
  cluster.sql("insert into t values (1)");
  cluster.tool();

  jump_to_xid(cluster, wrap + 1'000'000);
  CHECK(cluster.number(R"(insert into t values (2);
      select count(pg_xact_commit_timestamp(xmin)) from t where a = 2)") == 1);
}

TEST_CASE("without --freeze, the newest transactions keep their status and commit timestamps") {
  Cluster primary(
      {.settings = {{"track_commit_timestamp", "on"}, {"vacuum_freeze_min_age", "100"}}});
  primary.start();
  primary.sql("create table t(a int); insert into t values (1)");
  primary.stop();
  jump_to_xid(primary, (1 << 20) + 1000);  // so that a standby is told of the new oldest XID
  primary.start();
  const std::string old = primary.sql("select txid_current()");
  primary.sql(spend_xids(200));
  const std::string recent = primary.sql("insert into t values (2) returning txid_current()");
  const auto recalls = [](Cluster& server, const std::string& xid) {
    return server.sql("select txid_status(" + xid + "), pg_xact_commit_timestamp('" + xid +
                      "') is not null");
  };
  Cluster standby = primary.standby();
  standby.configure({{"wal_retrieve_retry_interval", "10ms"}});
  const Running follower(standby);
  primary.stop();
  const Json report = primary.report();
  CHECK(report["ages"]["xid_after"].number() == 100);
  CHECK(table_in(report)["xid_age_after"].number() == 0);

  // The server computes datfrozenxid anew after each VACUUM, so that must come out no newer.
  primary.start();
  primary.sql("alter database template0 allow_connections true");
  for (const char* database : {"template0", "template1", "postgres"})
    primary.sql("vacuum pg_class", database);
  primary.sql("checkpoint");
  catch_up(standby, primary);
  for (Cluster* server : {&primary, &standby}) {
    CHECK(recalls(*server, recent) == "committed|t");
    CHECK(recalls(*server, old) == "|f");
  }
  output_of(Words{server_program("vacuumdb"), "--dbname=postgres"} + primary.address());
  CHECK(recalls(primary, recent) == "committed|t");

  primary.stop();
  CHECK(primary.report({"--freeze"})["ages"]["xid_after"].number() == 0);
}

TEST_CASE("a running standby learns the new oldest XID of both logs", "[short]") {
  if (server_major() < 10) SKIP("9.6 has no such limit for a standby to learn");
  Cluster primary = cluster_with(bloated(1000), {.settings = {{"track_commit_timestamp", "on"}}});
  const std::string old = primary.sql("select txid_current()");
  const std::string recalled = "select txid_status(" + old +
                               ") is not null, pg_xact_commit_timestamp('" + old + "') is not null";
  jump_to_xid(primary, 3 << 20);
  primary.start();
  Cluster standby = primary.standby();
  standby.configure({{"wal_retrieve_retry_interval", "10ms"}});
  const Running follower(standby);
  REQUIRE(standby.sql(recalled) == "t|t");
  primary.stop();
  primary.tool({"--freeze"});

  const Running server(primary);
  primary.sql(kRefill);
  catch_up(standby, primary);
  CHECK(primary.sql(recalled) == "f|f");
  CHECK(standby.sql(recalled) == "f|f");
  CHECK(list_directory(standby.path("pg_xact")) == Words{"0003"});
  CHECK(rows(standby) == rows(primary));
}

TEST_CASE("a rescue from multixact wraparound removes the old files", "[short]") {
  // The last multixact before a jump has no end, so a table that goes gets it.
  Cluster cluster = cluster_with(bloated(2000) + kMakeMultixacts + R"(
      begin; create table last as select 1 a; commit;
      begin; select from last for key share; savepoint s; delete from last; commit; drop table last)");
  const std::string before = rows_of_copy(cluster);
  const std::uint32_t next = (1U << 31) - 500'000;
  jump_to_multixact(cluster, next);
  jump_to_member_offset(cluster, 3'000'000);
  CHECK(cluster.clone().report({"--freeze"})["ages"]["mxid_after"].number() == 0);

  const Json report = cluster.report();
  stopped_cleanly(cluster);
  CHECK(report["ages"]["mxid_before"].number() == next - 1);
  CHECK(report["ages"]["mxid_after"].number() <= 5'000'000);
  CHECK(control_number(cluster, "oldestMultiXid") == next - report["ages"]["mxid_after"].number());
  CHECK(list_directory(cluster.path("pg_multixact/members")) == Words{"0039"});
  CHECK(list_directory(cluster.path("pg_multixact/offsets")).size() == 1);

  const Running server(cluster);
  CHECK(cluster.number("select max(mxid_age(datminmxid)) from pg_database") <= 5'000'000);
  intact(cluster, before);
  keeps_working(cluster, kMakeMultixacts);
  CHECK_FALSE(mentions(cluster.log(), "wraparound protections are disabled"));
}

TEST_CASE("XIDs, multixacts and member offsets that pass 2^32", "[short]") {
  Cluster cluster = cluster_with(bloated(2000));
  for (const std::uint32_t stop : {1'430'000'000U, 2'860'000'000U, 0U - 100}) {
    jump_to_xid(cluster, stop);
    jump_to_multixact(cluster, stop + 50);
    cluster.tool({"--freeze"});
  }
  jump_to_member_offset(cluster, 0U - 151);
  cluster.sql(std::string("delete from t where a > 1800;") + kMakeMultixacts +
              "delete from t where a > 1600");
  REQUIRE(next_xid(cluster) < 1000);
  REQUIRE(control_number(cluster, "NextMultiXactId") < 1000);
  REQUIRE(control_number(cluster, "NextMultiOffset") < 1000);

  Cluster unfrozen = cluster.clone();
  same_as_server(unfrozen, {"--index-cleanup", "on"}, {"vacuum (index_cleanup on)"});

  const Json report = same_as_server(cluster, kThorough);
  CHECK(report["ages"]["xid_before"].number() < 1000);
  CHECK(report["ages"]["xid_after"].number() <= 1);
  CHECK(report["ages"]["mxid_after"].number() == 0);
  CHECK(list_directory(cluster.path("pg_multixact/members")) == Words{"0000"});
  keeps_working(cluster, kMakeMultixacts);
}

TEST_CASE("the XID that a truncation takes may start a segment of the commit log") {
  Cluster cluster = cluster_with(bloated(4000) + "delete from t where a > 1000");
  jump_to_xid(cluster, 1 << 20);
  remove_path(cluster.path("pg_xact/0001"));
  const Json report = same_as_server(cluster, kThorough);
  CHECK(table_in(report)["pages_truncated"].number() > 0);
  keeps_working(cluster, kRefill);
}

TEST_CASE("the XID that a truncation takes may start a page of commit timestamps") {
  constexpr std::uint32_t kXidsPerPage = 819;
  Cluster cluster = cluster_with(bloated(4000) + "delete from t where a > 1000",
                                 {.settings = {{"track_commit_timestamp", "on"}}});
  cluster.sql(spend_xids(static_cast<int>(kXidsPerPage - next_xid(cluster) % kXidsPerPage)));
  REQUIRE(next_xid(cluster) % kXidsPerPage == 0);
  CHECK(table_in(cluster.report(kThorough))["pages_truncated"].number() > 0);

  const Running server(cluster);
  CHECK(cluster.number(kRefill +
                       "; select count(pg_xact_commit_timestamp(xmin)) from t where a < 0") ==
        10'000);
  sound(cluster);
}

}  // namespace pgpvac::test
