#include "mvcc/hinted_log.hpp"

namespace pgpvac::mvcc {

void HintedLog::learn(Xid xid, Logged logged, Logged hint) {
  Hints& hints = pages_[xid.value / kXidsPerCommitLogPage];
  const bool committed = hint == Logged::committed;
  (committed ? hints.committed : hints.aborted).set(xid.value % kXidsPerCommitLogPage);
  const bool wiped = logged == Logged::blank && committed;
  hints.lost |= wiped || logged == Logged::missing;
  any_wiped_ |= wiped;
}

bool HintedLog::is_lost(Xid xid) const {
  const auto page = pages_.find(xid.value / kXidsPerCommitLogPage);
  return page != pages_.end() && page->second.lost;
}

Logged HintedLog::at(Xid xid) const {
  const auto page = pages_.find(xid.value / kXidsPerCommitLogPage);
  if (page == pages_.end()) return Logged::missing;
  const std::size_t place = xid.value % kXidsPerCommitLogPage;
  const bool committed = page->second.committed[place];
  if (committed == page->second.aborted[place]) return Logged::missing;
  return committed ? Logged::committed : Logged::aborted;
}

}  // namespace pgpvac::mvcc
