#include "commit/truncate.hpp"

#include <algorithm>
#include <ctime>

#include "format/maps.hpp"
#include "mvcc/slru.hpp"

namespace pgpvac::commit {
namespace {

// Well below what a standby's lock table holds at its smallest useful size.
constexpr std::size_t kLocksPerTransaction = 32;

// The file is made first and for good, so that no replay has to.
void start_log_page(Session& session, Batcher& writer, Xid xid, const char* folder_name,
                    ResourceManager log, std::uint32_t xids_per_page) {
  if (xid.value % xids_per_page != 0 && xid != Xid{}.or_first()) return;
  const std::uint32_t number = xid.value / xids_per_page;
  const std::string folder = session.directory().path(folder_name);
  const std::string path = mvcc::slru_segment_path(folder, number / mvcc::kSlruPagesPerSegment);
  const Page zeros{};
  session.disk().write_at(path, number % mvcc::kSlruPagesPerSegment * kPageSize, zeros.bytes);
  session.disk().sync(std::array{path, folder});
  writer.log(zero_page_record(session.directory().version(), log, number));
}

// Its status stays "in progress", which after a shutdown reads as aborted.
Xid take_xid(Session& session, Batcher& writer) {
  const FullXid taken = session.next_checkpoint().next_xid;
  start_log_page(session, writer, taken.xid(), "pg_xact", ResourceManager::commit_log,
                 mvcc::kXidsPerCommitLogPage);
  if (session.directory().control().tracks_commit_timestamps()) {
    start_log_page(session, writer, taken.xid(), "pg_commit_ts", ResourceManager::commit_timestamp,
                   mvcc::kXidsPerTimestampPage);
  }
  session.next_checkpoint().next_xid = taken.next();
  return taken.xid();
}

void log_cuts(Session& session, Batcher& writer, std::span<const TableTruncation> cuts) {
  std::optional<Xid> xid;
  for (const TableTruncation& cut : cuts) {
    if (truncation_needs_xid(session.directory().control(), session.policy().wal, cut.logged)) {
      if (!xid) xid = take_xid(session, writer);
      writer.log(exclusive_lock_record(*xid, cut.relation.database, cut.oid));
    }
    if (cut.logged) writer.log(truncate_record(cut.relation, cut.new_end));
  }
  if (xid) writer.log(abort_record(*xid, std::time(nullptr)));
}

// From the last segment to the first, each durable before the next, so that no short segment ever
// has data behind it. The last one to be cut is left for the caller to sync.
void cut_fork(Disk& disk, const std::string& fork_path, std::uint32_t pages,
              std::vector<std::string>& unsynced) {
  const std::uint32_t first = pages / kBlocksPerSegment;
  std::uint32_t end = first;
  while (path_exists(datadir::segment_path(fork_path, end))) ++end;
  while (end-- > first) {
    const std::string path = datadir::segment_path(fork_path, end);
    const std::uint64_t size =
        end == first ? std::uint64_t{pages % kBlocksPerSegment} * kPageSize : 0;
    if (file_size(path) > size) disk.resize(path, size);
    if (end == first) {
      unsynced.push_back(path);
    } else {
      disk.sync_one(path);
    }
  }
}

}  // namespace

bool may_take_xids(const Checkpoint& checkpoint) {
  // The server stops 3 million short of wraparound; a run takes far fewer than one more million.
  constexpr std::uint32_t kMostAge = (1U << 31) - 4'000'000;
  return checkpoint.oldest_xid.age_at(checkpoint.next_xid.xid()) < kMostAge;
}

bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged) {
  return wal && logged && control.wal_level() != WalLevel::minimal;
}

void truncate_tables(Session& session, Batcher& writer, std::span<const TableTruncation> cuts) {
  if (session.policy().dry_run || cuts.empty()) return;
  std::vector<Truncation> tables;
  for (const TableTruncation& cut : cuts) tables.push_back({cut.relation, cut.new_end});
  writer.without_checkpoint([&] {
    for (std::size_t first = 0; first < cuts.size(); first += kLocksPerTransaction) {
      log_cuts(session, writer,
               cuts.subspan(first, std::min(kLocksPerTransaction, cuts.size() - first)));
    }
    writer.flush();
    truncate_files(session.directory(), session.disk(), tables);
  });
}

void pass_one_xid(Session& session, Batcher& writer) {
  if (session.policy().dry_run) return;
  writer.without_checkpoint(
      [&] { writer.log(abort_record(take_xid(session, writer), std::time(nullptr))); });
}

void truncate_files(const datadir::DataDirectory& directory, Disk& disk,
                    std::span<const Truncation> tables) {
  std::vector<std::string> unsynced;
  for (const Truncation& table : tables) {
    for (const Fork fork : {Fork::visibility_map, Fork::free_space_map, Fork::main}) {
      cut_fork(disk, directory.fork_path(table.relation, fork),
               pages_after_truncation(fork, table.new_end), unsynced);
    }
  }
  disk.sync(unsynced);
}

}  // namespace pgpvac::commit
