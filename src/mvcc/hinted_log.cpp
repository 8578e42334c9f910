#include "mvcc/hinted_log.hpp"

namespace pgpvac::mvcc {

void HintedLog::learn(const std::string& fork_path, Xid xid, Logged logged, Logged hint) {
  Hints& hints = pages_[kCommitLog.page_of(xid.value)];
  if (hint == Logged::blank) {
    hints.unhinted_in.insert(fork_path);
    return;
  }
  const bool committed = hint == Logged::committed;
  (committed ? hints.committed : hints.aborted).set(kCommitLog.index_in_page(xid.value));
  const bool wiped = logged == Logged::blank && committed;
  hints.lost |= wiped || logged == Logged::missing;
  any_wiped_ |= wiped;
}

bool HintedLog::is_lost(Xid xid) const {
  const auto page = pages_.find(kCommitLog.page_of(xid.value));
  return page != pages_.end() && page->second.lost;
}

Logged HintedLog::at(Xid xid) const {
  const auto page = pages_.find(kCommitLog.page_of(xid.value));
  if (page == pages_.end()) return Logged::missing;
  const std::size_t place = kCommitLog.index_in_page(xid.value);
  const bool committed = page->second.committed[place];
  if (committed == page->second.aborted[place]) return Logged::missing;
  return committed ? Logged::committed : Logged::aborted;
}

bool HintedLog::has_both_hints(Xid xid) const {
  const auto page = pages_.find(kCommitLog.page_of(xid.value));
  const std::size_t place = kCommitLog.index_in_page(xid.value);
  return page != pages_.end() && page->second.committed[place] && page->second.aborted[place];
}

std::vector<std::string> HintedLog::dependent_files() const {
  std::set<std::string> files;
  for (const auto& [number, hints] : pages_) {
    if (hints.lost) files.insert(hints.unhinted_in.begin(), hints.unhinted_in.end());
  }
  return {files.begin(), files.end()};
}

}  // namespace pgpvac::mvcc
