// Crashes and failing storage at any point of --full: the rewrite, the swap and --low-space.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "integration/crash/ordeal.hpp"
#include "integration/crash/sabotage.hpp"
#include "integration/faults/small_disk.hpp"
#include "support/integration.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

// Gives t this many values in its TOAST table, of which a third are dead.
std::string toasted_rows(int count) {
  return fmt::format(R"(
      alter table t alter b set storage external;
      insert into t select a, b || array_fill(a % 7, '{{900}}'), p, d from fill(20001, {});
      delete from t where a > 20000 and a % 3 = 0;)",
                     20000 + count);
}

// Each part of t but its BRIN index then fills more than the smallest window.
constexpr const char* kRowsForManyRounds = R"(
    drop table wide;
    alter index t_expr_idx set (fillfactor = 10); alter index t_d_idx1 set (fillfactor = 10);
    insert into t select a, b || array(select generate_series(a * 16, a * 16 + 15)), p, d
      from fill(2001, 6500);
    alter index t_p_idx set (fillfactor = 10, buffering = on); reindex index t_p_idx;
    delete from t where a > 2000 and a % 5 = 0;)";

// The usual examination leaves out TOAST tables, pg_attribute, and most keys of the GIN index.
constexpr const char* kRewrittenParts =
    "select count(bt_index_parent_check(indexrelid, true)) from pg_index where indrelid in "
    "(select unnest(array[oid, reltoastrelid]) from pg_class where relname in "
    "('pg_class', 'pg_attribute', 'pg_database') union "
    "select reltoastrelid from pg_class where relname = 't')\n"
    "select count(*), sum(hashtext(attname)) from pg_attribute\n"
    "select sum(a) from generate_series(32016, 104000, 97) k, "
    "lateral (select a from t where b @> array[k] offset 0) found\n";

// On every major, t must outgrow the smallest window, or --low-space gives no block back.
Scene rewrite_scene(Settings settings = {}) {
  return {.name = "rewrite",
          .more = toasted_rows(120),
          .settings = std::move(settings),
          .examination = kRewrittenParts,
          .rows_move = true};
}

Scene low_space_scene() {
  return {.name = "low space",
          .more = toasted_rows(450) + kRowsForManyRounds,
          .examination = kRewrittenParts,
          .rows_move = true};
}

// The catalogs are mapped, and pg_database is shared too.
Options full(const Stage& stage, Words tables = {"t", "u", "g", "pg_catalog.pg_attribute",
                                                 "pg_catalog.pg_database", "pg_catalog.pg_class"}) {
  Options options = stage.options();
  options.full = true;
  options.selection.tables = std::move(tables);
  return options;
}

Options low_space(const Stage& stage) {
  Options options = full(stage, {"t", "u"});
  options.low_space = true;
  return options;
}

void check_has_steps(const Trace& trace, const Words& steps) {
  const Classes classes = classes_of(trace);
  for (const std::string& step : steps) {
    INFO(step);
    CHECK(classes.contains(step));
  }
}

// Any run that vacuums must clear up, so the rerun is either the same run or a plain vacuum.
void choose_rerun(Ordeal& ordeal, const Options& same) {
  if (ordeal.one_in(2)) ordeal.rerun_with(same);
}

// The window is at its smallest on the smallest disk that the run accepts. Reruns take it from the
// progress file, so only the recording needs that disk.
Trace record_in_many_rounds(Stage& stage, const Options& options) {
  stage.show({});
  SmallDisk disk(options.data_directory + "/base");
  for (std::uint64_t room = kMegabyte;; room += kMegabyte / 4) {
    disk.leave_free(room);
    Recording recording = record(options);
    if (recording.failure.empty()) return std::move(recording.trace);
    require(recording.trace.empty() && mentions(recording.failure, "too little disk space") &&
                room < 16 * kMegabyte,
            recording.failure);
  }
}

// How many files are written in more than one round.
std::size_t files_of_several_rounds(const Trace& trace) {
  std::map<std::string, std::set<std::size_t>> rounds_by_file;
  std::size_t round = 0;
  for (const Operation& operation : trace) {
    const std::string name = class_of(operation);
    if (name == "rename progress file") ++round;
    if (name == "write relation" && !operation.bytes.empty())
      rounds_by_file[operation.path].insert(round);
  }
  return static_cast<std::size_t>(std::ranges::count_if(
      rounds_by_file, [](const auto& file) { return file.second.size() > 1; }));
}

TEST_CASE("--full: after a crash at any point, the server or a rerun finds every row") {
  const bool minimal = GENERATE(false, true);
  Stage stage(rewrite_scene(minimal ? Settings{{"wal_level", "minimal"}, {"max_wal_senders", "0"}}
                                    : Settings{}));
  const Options options = full(stage);
  const Trace trace = record_whole(stage, options).trace;
  check_has_steps(trace, {"rename progress file", "write init fork", "write relation map",
                          "write commit log", "remove relation"});
  try_points(stage, minimal ? "--full with minimal WAL" : "--full",
             percent_of_points(minimal ? 10 : 20), [&](Ordeal& ordeal) {
               choose_rerun(ordeal, options);
               ordeal.crash(trace);
               ordeal.go_on();
             });
}

TEST_CASE("--full without WAL: a crash loses nothing, until the plain vacuum of other tables") {
  Stage stage(rewrite_scene());
  Options options = full(stage, {});
  options.wal = false;
  const Trace whole = record_whole(stage, options).trace;
  const std::vector<std::size_t> session_ends = classes_of(whole).at("remove marker");
  REQUIRE(session_ends.size() == 2);
  const Trace rewrite(whole.begin(),
                      whole.begin() + static_cast<std::ptrdiff_t>(session_ends[0] + 1));
  check_has_steps(rewrite, {"write init fork", "write commit log", "remove relation"});
  const std::vector<std::size_t> control_syncs = classes_of(rewrite).at("sync control");
  try_points(stage, "--full without WAL", percent_of_points(10), [&](Ordeal& ordeal) {
    if (ordeal.seed() % 8 == 3) {
      ordeal.crash(whole, rewrite.size() + ordeal.below(whole.size() - rewrite.size()));
      return stage.is_shut_down() ? ordeal.start_server() : stage.require_fenced();
    }
    // The fence around the records that stop followers is lifted by pg_control's second sync.
    const std::size_t point = ordeal.choose_point(rewrite);
    if (point <= control_syncs.at(1)) ordeal.allow_fence();
    ordeal.crash(rewrite, point);
    ordeal.go_on();
  });
}

TEST_CASE("--full: after a crash, an undo restores every byte, also when it crashes itself") {
  Stage stage(rewrite_scene());
  for (const bool gives_blocks_back : {false, true}) {
    Options options = gives_blocks_back ? low_space(stage) : full(stage);
    options.undo_file = stage.undo_file();
    const Trace trace = record_whole(stage, options).trace;
    CHECK(classes_of(trace).contains("punch relation") == gives_blocks_back);
    try_points(stage, gives_blocks_back ? "undo of --low-space" : "undo of --full",
               percent_of_points(7), [&](Ordeal& ordeal) {
                 ordeal.crash(trace);
                 ordeal.undo(ordeal.seed() % 2 == 0);
               });
  }
}

TEST_CASE("--full: any operation may fail, and the run says so and loses nothing") {
  Stage stage(rewrite_scene());
  for (const bool gives_blocks_back : {false, true}) {
    const Options options = gives_blocks_back ? low_space(stage) : full(stage);
    const Classes classes = classes_of(record_whole(stage, options).trace);
    CHECK(classes.contains("punch relation") == gives_blocks_back);
    try_points(stage, gives_blocks_back ? "failures in --low-space" : "failures in --full",
               percent_of_points(5), [&](Ordeal& ordeal) {
                 const auto& [name, places] = *std::next(
                     classes.begin(), static_cast<std::ptrdiff_t>(ordeal.seed() % classes.size()));
                 const Trace trace = record_failure(
                     stage, options,
                     {name, ordeal.below(places.size()), ordeal.one_in(2) ? ENOSPC : EIO});
                 if (gives_blocks_back) ordeal.allow_fence();
                 ordeal.crash(trace, trace.size());
                 ordeal.one_in(2) ? ordeal.start_server() : ordeal.rerun();
               });
  }
}

TEST_CASE("--full --low-space: after crashes in any round, a rerun finishes the table") {
  if (!may_mount()) SKIP("mounting is not allowed here");
  Stage stage(low_space_scene());
  const Options options = low_space(stage);
  const Trace trace = record_in_many_rounds(stage, options);
  check_has_steps(trace, {"punch relation", "sync TID map", "remove TID map"});
  CHECK(files_of_several_rounds(trace) >= 7);
  const std::vector<std::size_t> punches = classes_of(trace).at("punch relation");
  try_points(stage, "--low-space", percent_of_points(15), [&](Ordeal& ordeal) {
    ordeal.allow_fence();
    if (ordeal.one_in(4)) ordeal.rerun_with(options);
    if (ordeal.seed() % 2 == 0) {
      ordeal.crash(trace);
      return ordeal.go_on();
    }
    ordeal.crash(trace, punches.front() + ordeal.below(punches.back() - punches.front()));
    require(stage.is_fenced(), "old blocks are gone, and the server is not fenced out");
    ordeal.crash_in_rerun();
    ordeal.start_server();
  });
}

// The server's recovery gives up at a main fork whose init fork only its replay has created.
TEST_CASE("--full: the new files of an unlogged table appear only after their init forks") {
  Stage stage(rewrite_scene());
  const Trace trace = record_whole(stage, full(stage, {"u"})).trace;
  const std::size_t first_main_fork = classes_of(trace).at("write relation").front();
  for (std::uint64_t seed = 0; seed < 2; ++seed) {
    Ordeal ordeal(stage, seed);
    seed == 0 ? ordeal.kill(trace, first_main_fork + 1)
              : ordeal.cut_power(trace, first_main_fork + 2);
    CHECK_NOTHROW(ordeal.start_server());
  }
}

// Each of these removals may be lost, whatever became of the others.
TEST_CASE("--full: a rerun removes whichever of the tool's files a power cut brings back") {
  Stage stage(rewrite_scene());
  const Trace whole = record_whole(stage, low_space(stage)).trace;
  for (const char* lost : {"remove TID map", "remove progress file"}) {
    INFO(lost);
    Trace trace = whole;
    const Classes classes = classes_of(trace);
    for (const std::size_t place : classes.at(lost))
      trace[place].outcome = Operation::Outcome::left_out;
    Ordeal ordeal(stage, 0);
    ordeal.kill(trace, classes.at("remove marker").front());
    CHECK_NOTHROW(ordeal.rerun());
  }
}

// Only on request, by its tag.
TEST_CASE("--full: the simulator finds the loss when a kind of sync is left out", "[.syncs]") {
  Stage stage(rewrite_scene());
  const Trace trace = record_whole(stage, low_space(stage)).trace;
  for (const char* omitted :
       {"sync progress file", "sync TID map", "sync data folder", "sync relation"}) {
    INFO(omitted);
    CHECK(is_missed(stage, trace, omitted, &Ordeal::rerun));
  }
}

}  // namespace
}  // namespace pgpvac::test
