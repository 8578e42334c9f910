// The order of a run's writes and syncs under each kind of durability, as docs/write-path.md gives
// it. integration_crash shows that this order survives a crash.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "commit/batcher.hpp"
#include "commit/compression_budget.hpp"
#include "commit/fork_store.hpp"
#include "commit/replay.hpp"
#include "commit/shadows.hpp"
#include "commit/transaction.hpp"
#include "commit/truncate.hpp"
#include "commit/undo.hpp"
#include "support/skip.hpp"
#include "unit/commit/empty_cluster.hpp"
#include "workers/pool.hpp"

namespace pgpvac::commit {
namespace {

using Steps = std::vector<std::string>;

const Target kTable{{{1663}, {5}, {16384}}};
const Target kIndex{{{1663}, {5}, {16385}}};
const Target kUnlogged{{{1663}, {5}, {16386}}, Fork::main, false};
constexpr std::uint32_t kTablePages = 4;

// Makes each change, and notes it as a step such as "sync wal". A repeated step is noted once.
class NotingDisk final : public Disk {
 public:
  NotingDisk(Disk& real, std::map<std::string, std::string> names)
      : real_(real), names_(std::move(names)) {}

  void write(std::span<const Extent> extents) override {
    for (const Extent& extent : extents) {
      note("write", *extent.path);
      bytes_written_[name_of(*extent.path)] += extent.bytes.size();
    }
    real_.write(extents);
  }
  void allocate(const std::string& path, std::uint64_t size) override {
    note("allocate", path);
    real_.allocate(path, size);
  }
  void resize(const std::string& path, std::uint64_t size) override {
    note("resize", path);
    real_.resize(path, size);
  }
  void punch(const std::string& path, std::span<const ByteRange> ranges) override {
    note("punch", path);
    real_.punch(path, ranges);
  }
  void rename(const std::string& from, const std::string& to) override {
    note("rename", from);
    real_.rename(from, to);
  }
  void remove(const std::string& path) override {
    note("remove", path);
    real_.remove(path);
  }
  void make_folder(const std::string& path) override { real_.make_folder(path); }
  void remove_folder(const std::string& path) override { real_.remove_folder(path); }
  void sync(std::span<const std::string> paths) override {
    for (const std::string& path : paths) note("sync", path);
  }

  // The steps since the last call.
  Steps take() { return std::exchange(steps_, {}); }
  std::size_t bytes_written(const std::string& name) { return bytes_written_[name]; }

 private:
  std::string name_of(const std::string& path) const {
    const auto name = names_.find(path);
    return name != names_.end() ? name->second : path;
  }
  void note(const std::string& verb, const std::string& path) {
    std::string step = verb + " " + name_of(path);
    if (steps_.empty() || steps_.back() != step) steps_.push_back(std::move(step));
  }

  Disk& real_;
  std::map<std::string, std::string> names_;
  Steps steps_;
  std::map<std::string, std::size_t> bytes_written_;
};

enum class UndoChoice { none, kept };

// A session and a batcher on a cluster with three small relations.
struct Run {
  explicit Run(const Policy& policy, UndoChoice choice = UndoChoice::none)
      : undo(choice == UndoChoice::kept
                 ? std::make_optional<UndoFile>(cluster.directory, elsewhere.path("undo"), 0, disk)
                 : std::nullopt),
        session(cluster.directory, policy, undo ? static_cast<Disk&>(undo->disk()) : disk, disk) {
    for (const char* name : {"base/5/16384", "base/5/16385", "base/5/16386"})
      cluster.scratch.write(name, std::string(kTablePages * kPageSize, 'o'));
  }

  // Begins the session, and leaves out the steps of that.
  void begin() {
    if (undo) undo->begin();
    session.begin();
    disk.take();
  }
  void change(const Target& target, BlockNumber block = {}) {
    Page& page = batcher.draft();
    page = {};
    page.set_lower(kPageHeaderSize);
    page.set_upper(kPageSize);
    batcher.commit_draft(target, block, full_page_images_record());
  }
  ClusterState state() const {
    return datadir::DataDirectory(cluster.directory.root()).control().state();
  }
  std::string path_of(const Target& target) const {
    return cluster.directory.fork_path(target.relation, target.fork);
  }

  EmptyCluster cluster;
  Scratch elsewhere;
  NotingDisk disk{cluster.disk,
                  {{cluster.directory.root(), "folder"},
                   {cluster.directory.path(ControlFile::kPath), "control"},
                   {cluster.directory.path(kMarkerName), "marker"},
                   {cluster.directory.path(kUnloggedJournalName), "journal"},
                   {cluster.directory.path("pg_wal"), "pg_wal"},
                   {cluster.folder.segment_path(1), "wal"},
                   {path_of(kTable), "table"},
                   {path_of(kIndex), "index"},
                   {path_of(kUnlogged), "unlogged"},
                   {path_of(kUnlogged) + ".1000000", "shadow"},
                   {parent_path(path_of(kUnlogged)), "base"},
                   {canonical_path(elsewhere.root()) + "/undo", "undo"}}};
  std::optional<UndoFile> undo;
  Session session;
  Batcher batcher{session, 0};
};

TEST_CASE("with WAL, pg_control comes first, then the record, the page and the checkpoint") {
  Run run({});
  run.session.begin();
  CHECK(run.disk.take() == Steps{"remove journal", "write marker", "resize marker", "sync marker",
                                 "sync folder", "write control", "sync control"});
  CHECK(run.state() == ClusterState::in_production);

  run.change(kTable);
  CHECK(run.batcher.unwritten(kTable, {}) != nullptr);
  run.batcher.flush();
  CHECK(run.disk.take() == Steps{"write wal", "sync wal", "write table"});
  CHECK(run.batcher.unwritten(kTable, {}) == nullptr);
  CHECK_FALSE(run.session.has_unsynced_unlogged_pages());

  run.session.finish();
  CHECK(run.disk.take() == Steps{"sync table", "write wal", "sync wal", "write control",
                                 "sync control", "remove journal", "remove marker"});
  CHECK(run.state() == ClusterState::shut_down);
}

TEST_CASE("a checkpoint that is due comes before the next batch, unless it is postponed") {
  Run run({.checkpoint_bytes = kPageSize / 2, .retention = {.summaries = true}});
  run.begin();
  run.batcher.without_checkpoint([&] {
    run.change(kTable);
    run.batcher.flush();
    run.change(kTable);
  });
  CHECK(run.disk.take() ==
        Steps{"write wal", "sync wal", "write table", "write wal", "sync wal", "write table"});

  run.change(kIndex);
  run.batcher.flush();
  CHECK(run.disk.take() == Steps{"sync table", "write wal", "sync wal", "write control",
                                 "sync control", "sync pg_wal", "write wal", "sync wal",
                                 "write index"});
  CHECK(run.state() == ClusterState::in_production);
}

TEST_CASE("an unlogged page is journaled, and a checkpoint syncs it before it clears the journal") {
  Run run({.has_unlogged = true});
  run.session.begin();
  CHECK(run.disk.take() == Steps{"remove journal", "write marker", "resize marker", "sync marker",
                                 "sync folder", "write journal", "sync journal", "sync folder",
                                 "write control", "sync control"});
  run.change(kUnlogged);
  run.batcher.flush();
  CHECK(run.disk.take() ==
        Steps{"write journal", "sync journal", "write journal", "write unlogged"});
  CHECK(run.session.wal_bytes() == 0);
  CHECK(run.session.has_unsynced_unlogged_pages());

  run.session.checkpoint();
  CHECK(run.disk.take() == Steps{"sync unlogged", "write journal", "sync journal", "write wal",
                                 "sync wal", "write control", "sync control"});
  CHECK_FALSE(run.session.has_unsynced_unlogged_pages());
}

TEST_CASE("without WAL, the server is fenced out, and order() takes a sync") {
  Run run({.wal = false});
  run.begin();
  CHECK(run.state() == ClusterState::fenced);
  run.change(kIndex);
  run.batcher.order(kIndex.relation);
  run.change(kTable);
  run.batcher.flush();
  CHECK(run.disk.take() == Steps{"write index", "sync index", "write table"});
  CHECK(run.session.has_unsynced_unlogged_pages());

  run.session.checkpoint();
  CHECK(run.disk.take() == Steps{"sync table", "sync index"});
  run.session.finish();
  CHECK(run.disk.take() == Steps{"write wal", "sync wal", "write control", "sync control",
                                 "remove journal", "remove marker"});
  CHECK(run.state() == ClusterState::shut_down);
}

TEST_CASE("an undo file saves the old bytes before every write, the WAL's too") {
  Run run({}, UndoChoice::kept);
  run.begin();
  run.change(kTable);
  run.batcher.flush();
  CHECK(run.disk.take() == Steps{"write undo", "sync undo", "write undo", "write wal", "sync wal",
                                 "write undo", "sync undo", "write undo", "write table"});
}

TEST_CASE("full batches are written at once without WAL, but wait to share an undo file's sync") {
  const UndoChoice choice = GENERATE(UndoChoice::none, UndoChoice::kept);
  Run run({.wal = false}, choice);
  const bool syncs_are_free = filesystem_of(run.cluster.folder.path()).in_memory;
  run.begin();
  for (std::uint32_t block = 0; block <= kBatchPages; ++block) run.change(kTable, {block});
  CHECK(run.disk.take().empty() == (choice == UndoChoice::kept && !syncs_are_free));
}

TEST_CASE("a page that steps across pages change again and again is written once, as it ends") {
  Run run({.wal = GENERATE(false, true)});
  run.begin();
  Page page{};
  page.initialise(0);
  for (unsigned round = 1; round <= 40; ++round) {
    page.bytes.back() = static_cast<std::byte>(round);
    run.batcher.commit(
        kIndex, full_page_images_record(),
        std::array{storage::PageEdit{{1}, &page, 0}, storage::PageEdit{{3}, &page, 1}});
  }
  run.batcher.flush();
  CHECK(run.disk.bytes_written("index") == 2 * kPageSize);
  const std::string file = run.cluster.scratch.read("base/5/16385");
  CHECK((file[2 * kPageSize - 1] == 40 && file[4 * kPageSize - 1] == 40));
}

TEST_CASE("images are compressed from a wait for the WAL on, if the policy leaves that open") {
  const bool is_open = GENERATE(false, true);
  Run run({.compression = Compression::pglz, .compresses_only_if_waiting = is_open});
  run.begin();
  // Where syncs cost nothing, a batcher would sync at once and never wait.
  WritePath path = run.session.write_path();
  path.syncs_are_free = false;
  Batcher batcher(path, 0);
  const auto wal_of_a_batch = [&] {
    const std::uint64_t before = run.session.wal_bytes();
    for (std::uint32_t block = 0; block < kTablePages; ++block) {
      batcher.draft().bytes.fill(std::byte{1});
      batcher.commit_draft(kTable, {block}, full_page_images_record());
    }
    batcher.flush();
    return run.session.wal_bytes() - before;
  };
  CHECK((wal_of_a_batch() > kTablePages * kPageSize) == is_open);
  CHECK(wal_of_a_batch() <= kPageSize);
}

TEST_CASE("compression goes on for as long as waits pay for it") {
  using std::chrono::milliseconds;
  CompressionBudget budget;
  CHECK_FALSE(budget.allows_compression());
  budget.add_wait(milliseconds(1));
  budget.spend(milliseconds(3));
  CHECK(budget.allows_compression());
  budget.spend(milliseconds(1));
  CHECK_FALSE(budget.allows_compression());
  budget.add_wait(std::chrono::hours(1));
  budget.spend(CompressionBudget::kMostSaved);
  CHECK_FALSE(budget.allows_compression());
}

TEST_CASE("a shadow follows a checkpoint, and is synced before it takes its segment's place") {
  Run run({.has_unlogged = true, .allows_shadows = true});
  REQUIRE(Shadows::serve(run.session));
  run.begin();
  run.change(kUnlogged);
  Shadows shadows(run.session, kTablePages, 1, 1);
  shadows.begin_pass(run.batcher);
  CHECK(run.batcher.unwritten(kUnlogged, {}) == nullptr);
  CHECK_FALSE(run.session.has_unsynced_unlogged_pages());
  const std::string before = run.cluster.scratch.read("base/5/16386");
  run.disk.take();

  storage::PageReader file(run.path_of(kUnlogged), {kTablePages}, false);
  const workers::Requests requests(std::nullopt);
  const workers::Pacer pacer(requests);
  ForkStore store(file, run.batcher, kUnlogged, pacer);
  const workers::BlockNumbering numbering({kTablePages});
  const bool mostly_changes = GENERATE(false, true);
  const bool ends_early = GENERATE(false, true);
  BlockRange range{{}, {kTablePages}};
  CHECK(shadows.pass_over(
            {kUnlogged.relation, numbering, 0}, range, store,
            [&](BlockNumber block) { return mostly_changes || block.value == 1; },
            [&](BlockRange& part) {
              store.draft() = {};
              store.commit_draft({1}, full_page_images_record());
              part.first = {2};
              return !ends_early;
            }) == !ends_early);
  run.batcher.flush();
  shadows.end_pass();
  CHECK(run.disk.take() ==
        (mostly_changes
             ? Steps{"allocate shadow", "write shadow", "sync shadow", "rename shadow", "sync base"}
             : Steps{"write journal", "sync journal", "write journal", "write unlogged"}));
  CHECK((run.cluster.scratch.read("base/5/16386") ==
         std::string(before).replace(kPageSize, kPageSize, kPageSize, '\0')));
}

TEST_CASE("the leader syncs the WAL behind the workers, but not through an undo file") {
  const UndoChoice choice = GENERATE(UndoChoice::none, UndoChoice::kept);
  Run run({}, choice);
  if (filesystem_of(run.cluster.folder.path()).in_memory) SKIP("the scratch folder is in memory");
  run.begin();
  const std::function<bool()> sync = run.session.wal_syncer();
  REQUIRE(static_cast<bool>(sync) == (choice == UndoChoice::none));
  if (!sync) return;
  CHECK_FALSE(sync());
  for (unsigned step = 0; !sync(); ++step) {
    REQUIRE(step < 1000);
    run.batcher.draft().bytes.fill(std::byte{1});
    run.batcher.commit_draft(kTable, {}, full_page_images_record());
  }
  CHECK(std::ranges::count(run.disk.take(), "sync wal") > 0);
  CHECK_FALSE(sync());
}

TEST_CASE("a rerun makes the rename of a shadow durable, although that has left no trace") {
  Run run({.has_unlogged = true});
  run.cluster.scratch.write("base/5/16386_init", "");
  run.begin();
  finish_interrupted_run(datadir::DataDirectory(run.cluster.directory.root()), {}, run.disk);
  CHECK(run.disk.take().front() == "sync base");
}

TEST_CASE("a process that has a file open writes to the one that has since taken its name") {
  EmptyCluster cluster;
  const std::string path = cluster.scratch.path("file");
  const std::string other = cluster.scratch.path("other");
  cluster.disk.write_at(path, 0, text_bytes("old"));
  cluster.disk.write_at(other, 0, text_bytes("new"));
  workers::run_pool(1, [&](unsigned) { cluster.disk.rename(other, path); });
  cluster.disk.write_at(path, 3, text_bytes("er"));
  cluster.disk.write_at(other, 0, text_bytes("next"));
  CHECK(cluster.scratch.read("file") == "newer");
}

TEST_CASE("a truncation's record is durable before the file shrinks") {
  Run run({});
  run.begin();
  truncate_tables(run.session, run.batcher,
                  std::array{TableTruncation{kTable.relation, {16384}, true, {1}}});
  CHECK(run.disk.take() == Steps{"write wal", "sync wal", "resize table", "sync table"});
  CHECK(file_size(run.path_of(kTable)) == kPageSize);
}

TEST_CASE("a session without changes can be cancelled") {
  Run run({.has_unlogged = true});
  run.begin();
  REQUIRE_FALSE(run.session.has_changes());
  run.session.cancel();
  CHECK(run.disk.take() ==
        Steps{"write control", "sync control", "remove journal", "remove marker"});
  CHECK(run.cluster.scratch.read(ControlFile::kPath) ==
        as_text(run.cluster.directory.control().bytes()));
}

TEST_CASE("a dry run counts the WAL of its pages, and touches no file") {
  const bool wal = GENERATE(true, false);
  Run run({.dry_run = true, .wal = wal, .has_unlogged = true});
  const FullXid next_xid = run.session.next_checkpoint().next_xid;
  run.session.begin();
  run.change(kTable);
  run.change(kUnlogged);
  run.batcher.order(kTable.relation);
  CHECK(run.batcher.unwritten(kTable, {}) == nullptr);
  run.batcher.flush();
  truncate_tables(run.session, run.batcher,
                  std::array{TableTruncation{kTable.relation, {16384}, true, {1}}});
  abort_transaction(run.session, run.batcher);
  run.session.checkpoint();
  run.session.finish();
  CHECK(run.disk.take().empty());
  CHECK(run.session.wal_bytes() == (wal ? kPageSize : 0));
  CHECK(run.session.next_checkpoint().next_xid == next_xid);
}

TEST_CASE("a store reads its latest commit, before and after the flush, and in a dry run") {
  Run run({.dry_run = GENERATE(false, true), .wal = GENERATE(false, true)});
  run.begin();
  storage::PageReader file(run.path_of(kIndex), {kTablePages}, false);
  const workers::Requests requests(std::nullopt);
  const workers::Pacer pacer(requests);
  ForkStore store(file, run.batcher, kIndex, pacer);
  Page page{};
  page.initialise(0);
  for (const std::byte mark : {std::byte{1}, std::byte{2}}) {
    page.bytes.back() = mark;
    store.commit(full_page_images_record(), std::array{storage::PageEdit{{2}, &page}});
  }
  const auto mark_read = [&] {
    Page read;
    store.read({2}, read);
    return read.bytes.back();
  };
  CHECK(mark_read() == std::byte{2});
  run.batcher.flush();
  CHECK(mark_read() == std::byte{2});
  CHECK(store.pages_written() == 2);
}

}  // namespace
}  // namespace pgpvac::commit
