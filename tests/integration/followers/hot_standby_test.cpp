// A query on a standby that overlaps a run gives the right rows or is cancelled.
#include <fmt/core.h>

#include "followers.hpp"

namespace pgpvac::test {
namespace {

// Its first pages have nothing to vacuum, so that a cursor can rest there without being in the way.
constexpr const char* kTable = R"(
    create table t(a int, pad text);
    insert into t select i, md5(i::text) from generate_series(1, 20000) i;
    create index on t(a);
    vacuum freeze t;)";
constexpr const char* kSnapshot =
    "begin isolation level repeatable read; select count(*) from pg_am;";
constexpr const char* kByTable = "set enable_indexscan = off; set enable_bitmapscan = off;";
constexpr const char* kByIndex = "set enable_seqscan = off; set enable_bitmapscan = off;";

std::string cursor_on(const std::string& query, int rows_read) {
  return fmt::format("begin; declare c no scroll cursor for {}; move {} in c", query, rows_read);
}

// Before 13, only the title of the startup process shows that it waits for a snapshot.
bool says_replay_waits(const Cluster& standby) {
  const int postmaster = std::stoi(content_of(standby.path("postmaster.pid")));
  const std::string titles = output_of({"ps", "-o", "args=", "--ppid", std::to_string(postmaster)});
  const std::size_t start = titles.find("startup");
  return start != std::string::npos &&
         mentions(titles.substr(start, titles.find('\n', start) - start), " waiting") &&
         !mentions(titles, "waiting for");
}

// One primary with two standbys: on one replay waits for queries, on the other it cancels them.
// The same transaction is open on both.
class Overlap {
 public:
  explicit Overlap(const std::string& setup, bool checksums = true)
      : primary_(started_with(setup, checksums)),
        patient_(running_standby(primary_, {{"max_standby_streaming_delay", "-1"},
                                            {"max_standby_archive_delay", "-1"}})),
        hasty_(running_standby(
            primary_, {{"max_standby_streaming_delay", "0"}, {"max_standby_archive_delay", "0"}})) {
  }

  Cluster& primary() { return primary_; }

  // The transaction starts with `opening`, and will go on with `reading` after the run.
  void open(const std::string& opening, const std::string& reading) {
    reading_ = reading;
    for (Cluster* standby : {&patient_, &hasty_}) {
      catch_up(*standby, primary_);
      readers_.push_back(standby->connect());
      readers_.back().sql(opening);
    }
    wanted_ = patient_.sql(opening + ";" + reading);
    REQUIRE_FALSE(wanted_.empty());
  }

  // `wait_event` is what replay waits for on the patient standby.
  void conflicts(const std::string& wait_event) {
    const std::string waiting = R"(
        select wait_event from pg_stat_activity where backend_type = 'startup'
        and wait_event in ('RecoveryConflictSnapshot', 'BufferPin', 'relation'))";
    const auto event = [&] {
      if (server_major() >= 13) return patient_.sql(waiting);
      return says_replay_waits(patient_) ? wait_event : "";
    };
    const std::string is_through = fmt::format("select pg_last_wal_replay_lsn() >= '{}'",
                                               primary_.sql("select pg_current_wal_flush_lsn()"));
    wait_until([&] { return !event().empty() || patient_.sql(is_through) == "t"; },
               "replay waits or ends");
    CHECK(event() == wait_event);
    CHECK(reads_right(readers_[0]));
    readers_[0].sql("commit");

    catch_up(hasty_, primary_);
    CHECK_FALSE(readers_[1].error_of(reading_).empty());
    CHECK(mentions(hasty_.log(), "due to conflict with recovery"));
    all_agree();
  }

  void passes() {
    catch_up(hasty_, primary_);
    REQUIRE(reads_right(readers_[1]));
    catch_up(patient_, primary_);
    CHECK(reads_right(readers_[0]));
    all_agree();
  }

 private:
  static Cluster started_with(const std::string& setup, bool checksums) {
    Cluster cluster = lean_cluster({}, checksums);
    cluster.start();
    cluster.sql(kTable + setup);
    return cluster;
  }

  bool reads_right(const Session& reader) const { return reader.sql(reading_) == wanted_; }

  void all_agree() {
    for (Cluster* standby : {&patient_, &hasty_}) {
      catch_up(*standby, primary_);
      CHECK(rows(*standby) == rows(primary_));
    }
  }

  Cluster primary_;
  Cluster patient_;
  Cluster hasty_;
  std::vector<Session> readers_;
  std::string reading_;
  std::string wanted_;
};

// Nothing may have read the rows on the primary: its own pruning would cause the conflict.
Json run_on_t(Overlap& overlap, const Words& flags = {}) {
  return table_in(
      vacuum_between_starts(overlap.primary(), kTableT + Words{"--index-cleanup", "on"} + flags));
}

}  // namespace

TEST_CASE("a snapshot keeps the index entries of rows that it sees, or is cancelled", "[short]") {
  Overlap overlap("");
  overlap.open(kByIndex + std::string(kSnapshot), "select count(*), sum(a) from t where a > 0");
  overlap.primary().sql("delete from t where a % 2 = 1");
  CHECK(run_on_t(overlap)["tuples_removed"].number() == 10'000);
  overlap.conflicts("RecoveryConflictSnapshot");
}

TEST_CASE("a snapshot keeps the rows of a table without indexes, or is cancelled") {
  Overlap overlap("drop index t_a_idx");
  overlap.open(kSnapshot, "select count(*), sum(a) from t");
  overlap.primary().sql("delete from t where a % 2 = 1");
  CHECK(run_on_t(overlap)["tuples_removed"].number() == 10'000);
  overlap.conflicts("RecoveryConflictSnapshot");
}

TEST_CASE("a snapshot does not see later rows once they are frozen or all-visible") {
  const bool freezes = GENERATE(true, false);
  CAPTURE(freezes);
  Overlap overlap("", freezes);
  overlap.open(kByIndex + std::string(kSnapshot), "select count(*), sum(a) from t where a > 0");
  overlap.primary().sql("insert into t select generate_series(20001, 25000)");
  run_on_t(overlap, freezes ? Words{"--freeze"} : Words{});
  overlap.conflicts("RecoveryConflictSnapshot");
}

TEST_CASE("a snapshot that never saw the removed rows goes on") {
  Overlap overlap("delete from t where a % 2 = 1");
  overlap.open(kByIndex + std::string(kSnapshot), "select count(*), sum(a) from t where a > 0");
  overlap.primary().sql(spend_xids(3));
  CHECK(run_on_t(overlap, {"--freeze"})["tuples_removed"].number() == 10'000);
  overlap.passes();
}

TEST_CASE("a heap page is not compacted under a cursor") {
  Overlap overlap("delete from t where a % 2 = 1");
  overlap.open(kByTable + cursor_on("select * from t", 10), "fetch all c");
  run_on_t(overlap);
  overlap.conflicts("BufferPin");
}

TEST_CASE("an index-only cursor does not return dead rows whose pages became all-visible") {
  Overlap overlap("delete from t where a % 2 = 1 and a > 200");
  overlap.open(kByIndex + cursor_on("select a from t order by a", 10), "fetch all c");
  run_on_t(overlap);
  overlap.conflicts("BufferPin");
}

TEST_CASE("a cursor crosses deleted index pages, and is cancelled before they are reused",
          "[short]") {
  const bool reuses = GENERATE(false, true);
  CAPTURE(reuses);
  Overlap overlap("delete from t where a between 300 and 15000");
  overlap.open(kByIndex + cursor_on("select * from t order by a", 10), "fetch all c");
  CHECK(run_on_t(overlap)["indexes"][0]["pages_deleted"].number() > 20);
  if (!reuses) return overlap.passes();
  overlap.primary().sql(spend_xids(3) + "vacuum (index_cleanup on) t;" +
                        "insert into t select generate_series(20001, 40000)");
  overlap.conflicts("RecoveryConflictSnapshot");
}

TEST_CASE("no query outlasts the unlinking of GIN pages, which are reused without a warning") {
  Overlap overlap(R"(
      insert into t select generate_series(20001, 100000);
      create index tags on t using gin((array[a * 0]));
      delete from t where a between 300 and 90000;)");
  overlap.open(kSnapshot, "select count(*), sum(a) from t");
  CHECK(run_on_t(overlap)["indexes"][1]["pages_deleted"].number() > 0);
  overlap.conflicts("RecoveryConflictSnapshot");
}

TEST_CASE("a table is not truncated under a cursor") {
  Overlap overlap("delete from t where a > 5000");
  overlap.open(kByTable + cursor_on("select * from t", 10), "fetch all c");
  CHECK(run_on_t(overlap)["pages_truncated"].number() > 100);
  overlap.conflicts("relation");
}

TEST_CASE("a standby's feedback in a slot saves its snapshot") {
  Cluster primary = busy_primary();
  primary.sql("select pg_create_physical_replication_slot('standby')");
  Cluster standby = running_standby(primary, {{"primary_slot_name", "standby"},
                                              {"hot_standby_feedback", "on"},
                                              {"max_standby_streaming_delay", "0"}});
  const Session reader = standby.connect();
  reader.sql(kSnapshot);
  wait_for(primary, "xmin is not null from pg_replication_slots");
  primary.sql("delete from t where a < 1000");
  const Json table = table_in(vacuum_between_starts(primary, kThorough + Words{"--no-truncate"}));
  CHECK(table["tuples_not_removable"].number() >= 500);
  catch_up(standby, primary);
  CHECK(reader.number("select count(*) from t") == kRowsKept);
}

TEST_CASE("an open session on a standby plans with the new statistics") {
  Cluster primary = busy_primary();
  Cluster standby = running_standby(primary);
  const Session session = standby.connect();
  const auto estimate = [&] {
    return Json::parse(session.sql("explain (format json) table t"))[0]["Plan"]["Plan Rows"]
        .number();
  };
  CHECK(estimate() > 2 * kRowsKept);
  vacuum_between_starts(primary, kTableT + Words{"--no-truncate"});
  catch_up(standby, primary);
  CHECK(estimate() == kRowsKept);
}

}  // namespace pgpvac::test
