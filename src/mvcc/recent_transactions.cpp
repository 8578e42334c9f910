#include "mvcc/recent_transactions.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "datadir/wal_segments.hpp"
#include "format/heap_records.hpp"

namespace pgpvac::mvcc {
namespace {

constexpr std::uint64_t kMostWalBytes = std::uint64_t{256} << 20;

// A shutdown checkpoint has no oldestActiveXid, and nor has any under wal_level = minimal.
Xid oldest_running_at(const Checkpoint& checkpoint) {
  const Xid next = checkpoint.next_xid.xid();
  return checkpoint.oldest_active_xid.normal() ? older(checkpoint.oldest_active_xid, next) : next;
}

}  // namespace

RecentTransactions::RecentTransactions(const datadir::DataDirectory& directory, Lsn redo,
                                       const std::function<void()>& poll)
    : next_xid_(directory.control().checkpoint().next_xid),
      oldest_running_(oldest_running_at(directory.control().checkpoint())) {
  const ControlData& control = directory.control().data();
  datadir::WalSegments segments(
      directory, std::max(control.checkpoint.timeline, control.min_recovery_timeline));
  bool was_cut_short = false;
  const auto read_page = [&](Lsn start, Page& page) {
    poll();
    was_cut_short = start > redo + kMostWalBytes;
    return !was_cut_short && segments.read(start, page);
  };
  WalReader reader(segments.layout(), read_page, redo);
  try {
    ParsedRecord record;
    while (const std::optional<Bytes> bytes = reader.next()) {
      parse_record(*bytes, directory.version(), record);
      take(record, directory.version());
    }
    // A standby that restores from an archive keeps little of the WAL that it has applied.
    is_whole_ = !was_cut_short && reader.tail().last_record >= control.checkpoint_lsn &&
                reader.tail().end + kMaxAlign > control.min_recovery_point;
  } catch (const Damage&) {
    // The ends so far still count, and the others are guessed.
  }
}

void RecentTransactions::note_in_use(Xid xid) {
  const Xid next = next_xid_.xid();
  if (xid.normal() && !xid.precedes(next)) next_xid_.value += next.age_at(xid.next());
}

void RecentTransactions::take(const ParsedRecord& record, const Version& version) {
  note_in_use(record.xid);
  const std::optional<TransactionOutcome> outcome = transaction_outcome(record, version);
  if (!outcome) return;
  for (const Xid xid : outcome->xids) {
    if (!xid.normal()) continue;
    note_in_use(xid);
    oldest_running_ = older(oldest_running_, xid);
    Ends& ends = ends_[kCommitLog.page_of(xid.value)];
    ends.ended.set(kCommitLog.index_in_page(xid.value));
    ends.committed.set(kCommitLog.index_in_page(xid.value), outcome->committed);
  }
}

bool RecentTransactions::has_ended(Xid xid) const {
  const auto page = ends_.find(kCommitLog.page_of(xid.value));
  return page != ends_.end() && page->second.ended[kCommitLog.index_in_page(xid.value)];
}

bool RecentTransactions::seems_committed(Xid xid) const {
  if (!has_ended(xid)) return !is_whole_ || !xid.precedes(next_xid_.xid());
  return ends_.at(kCommitLog.page_of(xid.value)).committed[kCommitLog.index_in_page(xid.value)];
}

}  // namespace pgpvac::mvcc
