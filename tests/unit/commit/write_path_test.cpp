// The order of a run's writes and syncs under each kind of durability, as docs/write-path.md gives
// it. integration_crash shows that this order survives a crash.
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "commit/batcher.hpp"
#include "commit/fork_store.hpp"
#include "commit/transaction.hpp"
#include "commit/truncate.hpp"
#include "commit/undo.hpp"
#include "unit/commit/empty_cluster.hpp"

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
    for (const Extent& extent : extents) note("write", *extent.path);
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
  void sync(std::span<const std::string> paths) override {
    for (const std::string& path : paths) note("sync", path);
  }

  // The steps since the last call.
  Steps take() { return std::exchange(steps_, {}); }

 private:
  void note(const std::string& verb, const std::string& path) {
    const auto name = names_.find(path);
    std::string step = verb + " " + (name != names_.end() ? name->second : path);
    if (steps_.empty() || steps_.back() != step) steps_.push_back(std::move(step));
  }

  Disk& real_;
  std::map<std::string, std::string> names_;
  Steps steps_;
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
