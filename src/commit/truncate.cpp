#include "commit/truncate.hpp"

#include <algorithm>
#include <ctime>

#include "commit/slru_pages.hpp"

namespace pgpvac::commit {
namespace {

// A standby holds a transaction's locks until it replays the abort. This many fit easily even in a
// small lock table.
constexpr std::size_t kLocksPerTransaction = 32;

// If `xid` is the first on its page of pg_xact or pg_commit_ts, zeroes that page, as the server's
// ExtendCLOG() does. The page is durable before its record, so this tool's replay can ignore it.
void start_log_page(Session& session, Batcher& batcher, Xid xid, const SlruLayout& log,
                    ResourceManager manager) {
  if (!log.starts_page(xid.value) && xid != Xid{}.or_first()) return;
  const std::uint64_t number = log.page_of(xid.value);
  write_slru_pages(session, log, number, std::array{Page{}});
  batcher.log(zero_page_record(session.directory().version(), manager, number));
}

// Assigns the next XID. Its status in pg_xact stays "in progress", which counts as aborted once the
// cluster has been shut down.
Xid take_xid(Session& session, Batcher& batcher) {
  const FullXid taken = session.next_checkpoint().next_xid;
  start_log_page(session, batcher, taken.xid(), kCommitLog, ResourceManager::commit_log);
  if (session.directory().control().tracks_commit_timestamps()) {
    start_log_page(session, batcher, taken.xid(), kCommitTimestamps,
                   ResourceManager::commit_timestamp);
  }
  session.next_checkpoint().next_xid = taken.next();
  return taken.xid();
}

// One transaction takes the AccessExclusiveLocks that keep readers on a standby out of these
// tables. It then aborts, which releases them; a truncation is not undone by that.
void log_truncations(Session& session, Batcher& batcher, std::span<const TableTruncation> tables) {
  std::optional<Xid> xid;
  for (const TableTruncation& table : tables) {
    if (truncation_needs_xid(session.directory().control(), session.policy().wal, table.logged)) {
      if (!xid) xid = take_xid(session, batcher);
      batcher.log(exclusive_lock_record(*xid, table.relation.database, table.oid));
    }
    if (table.logged) batcher.log(truncate_record(table.relation, table.new_end));
  }
  if (xid) batcher.log(abort_record(*xid, std::time(nullptr)));
}

}  // namespace

bool may_take_xids(const Checkpoint& checkpoint) {
  // The server stops assigning XIDs 3 million short of wraparound. This stops a million earlier,
  // which is far more than a run takes.
  constexpr std::uint32_t kMostAge = (1U << 31) - 4'000'000;
  return checkpoint.oldest_xid.age_at(checkpoint.next_xid.xid()) < kMostAge;
}

bool truncation_needs_xid(const ControlFile& control, bool wal, bool logged) {
  return wal && logged && control.wal_level() != WalLevel::minimal;
}

void truncate_tables(Session& session, Batcher& batcher, std::span<const TableTruncation> tables) {
  if (tables.empty()) return;
  std::vector<Truncation> files;
  for (const TableTruncation& table : tables) files.push_back({table.relation, table.new_end});
  const auto log_and_truncate = [&] {
    for (std::size_t first = 0; first < tables.size(); first += kLocksPerTransaction) {
      log_truncations(session, batcher,
                      tables.subspan(first, std::min(kLocksPerTransaction, tables.size() - first)));
    }
    batcher.flush();  // the records must be durable before any file shrinks
    session.storage_manager().truncate(files);
  };
  session.change_files([&] { batcher.without_checkpoint(log_and_truncate); });
}

void pass_one_xid(Session& session, Batcher& batcher) {
  const auto log_abort = [&] {
    batcher.log(abort_record(take_xid(session, batcher), std::time(nullptr)));
  };
  session.change_files([&] { batcher.without_checkpoint(log_abort); });
}

}  // namespace pgpvac::commit
