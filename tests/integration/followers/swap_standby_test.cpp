// A hot standby stays up while --full swaps the files under its sessions.
#include <fmt/core.h>

#include <algorithm>

#include "support/skip.hpp"
#include "swap.hpp"

namespace pgpvac::test {
namespace {

// It locks no relation that is rewritten, so only its age can be in the way.
constexpr const char* kIdleSnapshot = "begin isolation level repeatable read; select 1";

// What a session sees of t, through the table and then through each index.
std::string view_of_t(const Session& session) {
  std::string view = session.sql("select count(*), sum(hashtext(t::text)) from t");
  session.sql("set enable_seqscan = off");
  for (const char* condition : {"a <= 99999", "b >= 0", "c is not null", "d > ''"})
    view += "\n" + session.sql(fmt::format("select count(*), sum(a) from t where {}", condition));
  session.sql("reset enable_seqscan");
  return view;
}

// Kills a rewrite of t in a running server's cluster once it has new files, and leaves it stopped.
void kill_while_rewriting(Cluster& primary, const Words& flags = {}) {
  const std::string folder = parent_path(primary.file_of("t"));
  primary.stop();
  // Only writes are slowed down, so the run reaches them at once.
  primary.configure({{"vacuum_cost_page_hit", "0"}, {"vacuum_cost_page_miss", "0"}});
  const auto relation_files = [&] {
    return std::ranges::count_if(list_directory(folder),
                                 [](const std::string& name) { return name[0] <= '9'; });
  };
  constexpr int kNewForks = 7;  // the table, its two maps and four indexes
  const auto wanted = relation_files() + kNewForks;
  Process run = primary.spawn(kRewriteT + kCrawling + flags);
  wait_until([&] { return relation_files() >= wanted || !run.running(); }, "new files are made");
  REQUIRE(run.running());
  run.kill();
}

}  // namespace

TEST_CASE("a standby's open sessions follow the swap of tables and catalogs", "[short]") {
  if (server_major() < 12) SKIP("--full needs PostgreSQL 12");
  Cluster primary = busy_primary();
  Cluster standby = running_standby(primary);
  // Beside t: a plain catalog, two mapped ones, and one that is also shared.
  const Words relations{"t", "pg_namespace", "pg_class", "pg_attribute", "pg_authid"};
  const Session session = standby.connect();
  Words old_files;
  for (const std::string& relation : relations) {
    session.sql("select count(*) from " + relation);
    old_files.push_back(current_file(standby, relation));
  }
  session.sql("prepare lookup as select d from t where a = 7; execute lookup");
  const std::string view = view_of_t(session);

  vacuum_between_starts(primary, {"--full", "--min-bloat", "0"});
  // These rows exist only in the new files.
  primary.sql(R"(create role newcomer; create schema later authorization newcomer;
                 create table later.words as select 'fresh' word)");
  catch_up(standby, primary);
  CHECK(view_of_t(session) == view);
  CHECK(session.sql("execute lookup") == session.sql("select md5('7')"));
  CHECK(session.sql("select word, 'newcomer'::regrole from later.words") == "fresh|newcomer");
  for (std::size_t i = 0; i < relations.size(); ++i) {
    CAPTURE(relations[i]);
    CHECK(session.sql(fmt::format("select pg_relation_filepath('{}')", relations[i])) ==
          current_file(primary, relations[i]));
    CHECK_FALSE(path_exists(standby.path(old_files[i])));
  }
  same_after_swap(standby, primary);
  has_no_stray_files(primary);
  follows(standby, primary);
}

TEST_CASE("a swap clears a standby's visibility map, also where the primary has lost its own") {
  Cluster primary = busy_primary();
  primary.sql("vacuum freeze pg_class");
  Cluster standby = running_standby(primary);
  const std::string map = primary.file_of("pg_class") + "_vm";
  primary.stop();
  remove_path(map);
  primary.tool(kRewriteT);
  primary.start();
  catch_up(standby, primary);
  CHECK(standby.number("select count(*) from pg_visibility_map('pg_class') where all_visible") ==
        0);
}

TEST_CASE("a promoted standby has a rewritten unlogged table, and the time of its swap") {
  Cluster primary = lean_cluster({{"track_commit_timestamp", "on"}});
  primary.start();
  primary.sql(bloated(2000, "unlogged"));
  Cluster standby = running_standby(primary);
  const std::string old_file = current_file(primary, "t");
  const std::string before = primary.sql("select now()");

  vacuum_between_starts(primary, kRewriteT);
  catch_up(standby, primary);
  const std::string swap_time =
      "select pg_xact_commit_timestamp(xmin) from pg_class where relname = 't'";
  CHECK(primary.sql(fmt::format("select ({}) > '{}'", swap_time, before)) == "t");
  CHECK(standby.sql(swap_time) == primary.sql(swap_time));
  CHECK(primary.number("select count(*) from t") == 1000);

  // The standby has only the init forks of the new files to start from.
  promote(standby);
  CHECK(current_file(standby, "t") != old_file);
  has_no_stray_files(standby);
  CHECK(standby.number("select count(*) from t") == 0);
  standby.sql(kRefill);
  sound(standby);
}

TEST_CASE("a snapshot from before a swap keeps its rows under feedback, or is cancelled") {
  Cluster primary = busy_primary();
  primary.sql("select pg_create_physical_replication_slot('standby')");
  Cluster standby = running_standby(primary, {{"primary_slot_name", "standby"},
                                              {"hot_standby_feedback", "on"},
                                              {"max_standby_streaming_delay", "0"},
                                              {"max_standby_archive_delay", "0"}});
  const auto change_and_rewrite = [&](const std::string& change) {
    primary.sql(change);
    Json table = table_in(vacuum_between_starts(primary, kRewriteT));
    CHECK(table["rewritten"].flag());
    catch_up(standby, primary);
    return table;
  };
  const std::string view = view_of_t(standby.connect());
  const Session kept = standby.connect();
  kept.sql(kIdleSnapshot);
  wait_for(primary, "xmin is not null from pg_replication_slots");
  const Json table = change_and_rewrite(R"(
      delete from t where a < 1000; update t set b = b + 1 where a between 2000 and 3000;
      insert into t values (0, 0, 0, 'later'))");
  CHECK(table["tuples_not_removable"].number() == 1000);
  CHECK(view_of_t(kept) == view);
  kept.sql("commit");
  CHECK(view_of_t(kept) == view_of_t(primary.connect()));

  standby.sql("alter system set hot_standby_feedback = off; select pg_reload_conf()");
  wait_for(primary, "xmin is null from pg_replication_slots");
  // The first would lose rows, and the second would see frozen ones that came after it.
  for (const char* change :
       {"delete from t where a < 2000", "insert into t values (1, 1, 1, '')"}) {
    CAPTURE(change);
    const Session cancelled = standby.connect();
    cancelled.sql(kIdleSnapshot);
    const std::size_t logged = standby.log().size();
    change_and_rewrite(change);
    CHECK_FALSE(cancelled.error_of("select count(*) from t").empty());
    CHECK(mentions(standby.log().substr(logged), "row versions that must be removed"));
  }

  // This snapshot is new enough, but its cursor has the old file open.
  const Session reader = standby.connect();
  reader.sql("begin; declare c cursor for table t; move 10 in c");
  const std::size_t logged = standby.log().size();
  change_and_rewrite("select");
  CHECK_FALSE(reader.error_of("fetch all c").empty());
  CHECK(mentions(standby.log().substr(logged), "holding a relation lock"));
  same_after_swap(standby, primary);
}

TEST_CASE("the files of a killed rewrite leave a standby with the next run") {
  Cluster primary = busy_primary();
  Cluster standby = running_standby(primary);
  const std::string old_file = current_file(primary, "t");

  // The server's own recovery leaves them, and a plain vacuum removes them.
  kill_while_rewriting(primary);
  primary.start();
  catch_up(standby, primary);
  CHECK(current_file(standby, "t") == old_file);
  CHECK_FALSE(stray_files(standby).empty());
  vacuum_between_starts(primary, {"-t", "pg_am"});
  catch_up(standby, primary);
  has_no_stray_files(standby);

  kill_while_rewriting(primary);
  primary.tool(kRewriteT);
  primary.start();
  catch_up(standby, primary);
  CHECK(current_file(standby, "t") != old_file);
  same_after_swap(standby, primary);
  has_no_stray_files(primary);
}

TEST_CASE("a standby follows --low-space, also where a rerun finishes it") {
  Cluster primary = busy_primary();
  Cluster standby = running_standby(primary);
  const std::string view = view_of_t(standby.connect());
  const auto standby_has_new_files = [&](const std::string& old_file) {
    catch_up(standby, primary);
    CHECK(current_file(standby, "t") != old_file);
    CHECK(view_of_t(standby.connect()) == view);
    same_after_swap(standby, primary);
  };

  const std::string first_file = current_file(primary, "t");
  kill_while_rewriting(primary, {"--low-space"});
  primary.tool(kRewriteT + Words{"--low-space"});
  primary.start();
  standby_has_new_files(first_file);

  const std::string second_file = current_file(primary, "t");
  vacuum_between_starts(primary, kRewriteT + Words{"--low-space"});
  standby_has_new_files(second_file);
  follows(standby, primary);
}

}  // namespace pgpvac::test
