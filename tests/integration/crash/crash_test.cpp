// Power cuts, kills and failing storage at any point of a run, simulated from its trace.
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "integration/crash/ordeal.hpp"
#include "integration/crash/sabotage.hpp"
#include "support/integration.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

using Kind = Operation::Kind;

Stage& usual_stage() {
  static Stage stage;
  return stage;
}

Options with_undo_file(const Stage& stage, bool wal) {
  Options options = stage.options();
  options.undo_file = stage.undo_file();
  options.wal = wal;
  return options;
}

TEST_CASE("after a crash at any point, the server or a rerun finds every row") {
  Stage& stage = usual_stage();
  const Recording recording = record_whole(stage, stage.options());
  Classes classes = classes_of(recording.trace);
  for (const char* step :
       {"rename wal", "rename wal draft", "resize relation", "write map", "write journal",
        "rename shadow", "write commit log", "remove multixact"}) {
    INFO(step);
    CHECK(classes.contains(step));
  }
  CHECK(classes["write control"].size() >= 5);
  for (const char* method : {"btree", "gin", "gist", "hash"}) {
    INFO(method);
    CHECK(mentions(recording.methods_that_deleted_pages, fmt::format(" {} ", method)));
  }
  try_points(stage, "with WAL", percent_of_points(50), [&](Ordeal& ordeal) {
    ordeal.crash(recording.trace);
    ordeal.go_on();
  });
}

// Only on request, by its tag.
TEST_CASE("a power cut before each single operation loses nothing", "[.every]") {
  Stage& stage = usual_stage();
  const Trace trace = record_whole(stage, stage.options()).trace;
  try_points(stage, "every operation", trace.size() + 1, [&](Ordeal& ordeal) {
    ordeal.cut_power(trace, ordeal.seed() % (trace.size() + 1));
    ordeal.one_in(2) ? ordeal.start_server() : ordeal.rerun();
  });
}

TEST_CASE("a crash between several index passes loses nothing") {
  Stage stage(
      {.name = "many rows", .more = R"(create table many as select generate_series(1, 400000) a;
                 create index on many(a) where a % 50 = 0;
                 delete from many where a % 200 <> 0;)"});
  Options options = stage.options();
  options.memory_bytes = kMinMemoryBytes;
  options.selection.tables = {"many"};
  options.wal_compression = WalCompression::pglz;
  const Recording recording = record_whole(stage, options);
  CHECK(recording.most_index_passes > 1);
  try_points(stage, "several passes", percent_of_points(5), [&](Ordeal& ordeal) {
    ordeal.crash(recording.trace);
    ordeal.go_on();
  });
}

TEST_CASE("after a crash among shadows and the journal, a rerun finds every unlogged row") {
  // With the least memory, each round changes most of one index, and too little of the other. The
  // first round also changes most of the heap.
  Stage stage({.name = "shadows", .more = R"(
      create unlogged table many as select generate_series(1, 460000) a;
      create index on many((a % 1000), a) where a % 20 = 0;
      create index on many(a) where a % 50 = 0 and a > 330000;
      delete from many where a % 200 <> 0;)"});
  Options options = stage.options();
  options.memory_bytes = kMinMemoryBytes;
  options.selection.tables = {"many"};
  const Recording recording = record_whole(stage, options);
  CHECK(recording.most_index_passes > 1);
  Classes classes = classes_of(recording.trace);
  CHECK(classes["rename shadow"].size() >= 3);
  CHECK(classes.contains("write relation"));
  try_points(stage, "shadows", percent_of_points(30), [&](Ordeal& ordeal) {
    ordeal.crash(recording.trace);
    if (ordeal.one_in(3)) ordeal.crash_in_rerun();
    ordeal.rerun();
  });
}

TEST_CASE("a lone worker makes an index's changes final before it renames the heap's shadow") {
  // Every page of the heap changes, but only a few of each index, which wait in one batch.
  Stage stage({.name = "lone shadow", .more = R"(
      create unlogged table many as select i a, (i % 100 > 0)::int * i b from generate_series(1, 20000) i;
      create index on many(b, a); create index on many(b);
      delete from many where b = 0;)"});
  Options options = stage.options();
  options.jobs = 1;
  options.selection.tables = {"many"};
  const Trace trace = record_whole(stage, options).trace;
  const Classes classes = classes_of(trace);
  const std::size_t rename = classes.at("rename shadow").back();
  CHECK(classes.at("write relation").front() < rename);
  CHECK(classes.at("sync relation").front() < rename);
  Ordeal ordeal(stage, 0);
  ordeal.kill(trace, rename + 1);
  ordeal.rerun();

  const Trace without_room = record_failure(stage, options, {"allocate shadow", 0, ENOSPC});
  CHECK_FALSE(classes_of(without_room).contains("rename shadow"));
  stage.require_nothing_lost({.no_stray_files = true});
}

// The archiver takes a segment that is marked ready at once, and an old one without a status later.
void require_nothing_wrong_to_archive(const Stage& stage, const Files& at_end) {
  for (const auto& [path, content] : stage.original()) {
    if (!path.ends_with(".done") || path_exists(path)) continue;
    require(!path_exists(segment_of_status(path)), "it would be archived again: " + path);
  }
  const std::string folder = stage.options().data_directory + "/pg_wal/archive_status/";
  for (const std::string& name : list_directory(folder)) {
    const std::string segment = segment_of_status(folder + name);
    require(!name.ends_with(".ready") || content_of(segment) == at_end.at(segment),
            "it is ready before it is complete: " + segment);
  }
}

TEST_CASE("after a crash, the archiver is offered only whole segments that it has not seen") {
  Stage stage({.name = "archive", .archive = Archive::on});
  const Trace trace = record_whole(stage, stage.options()).trace;
  const Files at_end = stage.files();
  const Classes classes = classes_of(trace);
  try_points(stage, "with an archive", percent_of_points(10), [&](Ordeal& ordeal) {
    const std::vector<std::size_t>& places =
        classes.at(ordeal.seed() % 2 == 0 ? "remove archive status" : "write archive status");
    // The first check is cheap, so it gets many cuts.
    for (std::uint64_t round = 0; round < 10; ++round) {
      Ordeal(stage, ordeal.seed() * 10 + round)
          .cut_power(trace, places[ordeal.below(places.size())] + 1);
      require_nothing_wrong_to_archive(stage, at_end);
    }
    ordeal.crash(trace);
    require_nothing_wrong_to_archive(stage, at_end);
    ordeal.go_on();
  });
}

TEST_CASE("after a crash without WAL, the server is fenced out or finds every row") {
  Stage& stage = usual_stage();
  Options options = stage.options();
  options.wal = false;
  const Trace trace = record_whole(stage, options).trace;
  const std::size_t before_end = classes_of(trace).at("sync control").back() + 1;
  try_points(stage, "without WAL", percent_of_points(5), [&](Ordeal& ordeal) {
    ordeal.crash(trace, ordeal.seed() % 4 == 0 ? before_end : ordeal.choose_point(trace));
    stage.is_shut_down() ? ordeal.start_server() : stage.require_fenced();
  });
}

TEST_CASE("without WAL, a table's indexes are synced before its pointers are freed") {
  Stage& stage = usual_stage();
  Options options = stage.options();
  options.wal = false;
  options.process_toast = false;
  options.selection.tables = {"t"};
  options.chunk_blocks = GENERATE(32, 32768);  // shared by the workers, and done by one
  const Trace trace = record_whole(stage, options).trace;

  // Each of its pages has dead rows, so none is written during the scan.
  constexpr const char* kHeapFile = "/16384";
  const auto heap = std::ranges::find_if(
      trace, [&](const Operation& operation) { return operation.path.ends_with(kHeapFile); });
  REQUIRE(heap != trace.end());
  std::map<std::string, Kind> last_of_index;
  for (const Operation& operation : std::span(trace.begin(), heap)) {
    if (role_of(operation.path) == "relation") last_of_index[operation.path] = operation.kind;
  }
  CHECK(last_of_index.size() == 5);
  for (const auto& [path, kind] : last_of_index) {
    CHECK(kind == Kind::sync);
    CHECK(std::none_of(heap, trace.end(), [&, index = path](const Operation& later) {
      return later.path == index && later.kind == Kind::write;
    }));
  }
}

TEST_CASE("lifting the fence makes durable what a killed run without WAL wrote") {
  Stage& stage = usual_stage();
  Options options = stage.options();
  options.wal = false;
  const Trace trace = record_whole(stage, options).trace;
  const Classes classes = classes_of(trace);
  // Any earlier, a worker may be amid a step that spans pages, which nothing then mends.
  const std::size_t truncation = classes.at("resize relation").front();
  const auto last_before = [&](const char* name) {
    return *std::prev(std::ranges::lower_bound(classes.at(name), truncation));
  };
  const std::size_t written = std::max(last_before("write relation"), last_before("write map"));
  // Horizons and truncation count on the vacuumed pages.
  CHECK(last_before("sync map") > written);

  Ordeal ordeal(stage, 0);
  ordeal.kill(trace, written + 1);
  options.force = true;
  const Trace lifting = record(options).trace;
  ordeal.cut_power(lifting, classes_of(lifting).at("remove marker").front());
  REQUIRE(stage.is_shut_down());
  ordeal.start_server();
}

TEST_CASE("after a crash, an undo restores every byte, also when it crashes itself") {
  Stage& stage = usual_stage();
  const bool wal = GENERATE(true, false);
  const Trace trace = record_whole(stage, with_undo_file(stage, wal)).trace;
  const char* name = wal ? "undo with WAL" : "undo without WAL";
  try_points(stage, name, percent_of_points(5), [&](Ordeal& ordeal) {
    ordeal.crash(trace);
    ordeal.undo(ordeal.seed() % 2 == 0);
  });
}

TEST_CASE("the simulator finds the loss when a kind of sync is left out") {
  Stage& stage = usual_stage();
  // Without these, a crash costs a new map, an unused segment, some space, the marker's text, or
  // the cumulative statistics, which statistics_test.cpp sees to.
  std::set<std::string> accounted{"sync relation folder", "sync wal draft",
                                  "sync multixact",       "sync marker",
                                  "sync statistics",      "sync statistics folder"};
  const auto check = [&](const Trace& trace, const Words& needed,
                         const std::function<void(Ordeal&)>& go_on) {
    for (const std::string& omitted : needed) {
      INFO(omitted);
      CHECK(is_missed(stage, trace, omitted, go_on));
      accounted.insert(omitted);
    }
  };
  const Trace usual = record_whole(stage, stage.options()).trace;
  check(usual,
        {"sync wal", "sync wal folder", "sync relation", "sync map", "sync control",
         "sync commit log"},
        &Ordeal::start_server);
  Options unlogged = stage.options();
  unlogged.selection.tables = {"u"};
  check(record_whole(stage, unlogged).trace, {"sync shadow"}, &Ordeal::rerun);
  unlogged.chunk_blocks = 32768;  // one worker takes the table, through the journal alone
  check(record_whole(stage, unlogged).trace, {"sync journal", "sync data folder"}, &Ordeal::rerun);
  check(record_whole(stage, with_undo_file(stage, false)).trace,
        {"sync undo file", "sync undo folder"}, [](Ordeal& ordeal) { ordeal.undo(false); });

  for (const auto& [name, places] : classes_of(usual)) {
    INFO(name);
    CHECK((!name.starts_with("sync") || accounted.contains(name)));
  }
}

TEST_CASE("any operation may fail: the run says so, tries nothing again, and loses nothing") {
  Stage& stage = usual_stage();
  const Classes classes = classes_of(record_whole(stage, stage.options()).trace);
  // Each major starts with another class.
  const std::uint64_t count = std::max<std::uint64_t>(classes.size() / 2, percent_of_points(20));
  try_points(stage, "failed operations", count, [&](Ordeal& ordeal) {
    const auto& [name, places] =
        *std::next(classes.begin(), static_cast<std::ptrdiff_t>(ordeal.seed() % classes.size()));
    const Trace trace =
        record_failure(stage, stage.options(),
                       {name, ordeal.below(places.size()), ordeal.one_in(2) ? ENOSPC : EIO});
    ordeal.crash(trace, trace.size());
    ordeal.one_in(2) ? ordeal.start_server() : ordeal.rerun();
  });
}

TEST_CASE("a rerun does not count on WAL that is only in the cache after a failed sync") {
  Stage& stage = usual_stage();
  try_points(stage, "failed WAL sync", percent_of_points(5), [&](Ordeal& ordeal) {
    const Trace trace = record_failure(stage, stage.options(), {"sync wal", ordeal.below(20), EIO});
    ordeal.kill(trace, trace.size());
    const Trace rerun = record(stage.options()).trace;
    ordeal.cut_power(rerun, classes_of(rerun).at("remove marker").front());
    ordeal.start_server();
  });
}

}  // namespace
}  // namespace pgpvac::test
