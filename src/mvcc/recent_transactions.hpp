// What became of the transactions since the last checkpoint, in a cluster that is running or has
// crashed. Their ends are in the WAL, and need not have reached the commit log's files.
#pragma once

#include <bitset>
#include <functional>
#include <map>

#include "datadir/data_directory.hpp"
#include "format/slru.hpp"
#include "format/wal_blocks.hpp"

namespace pgpvac::mvcc {

// It is for estimates only. Nothing that removes a row may rely on its guesses.
class RecentTransactions {
 public:
  // Reads the WAL from `redo` on, but no more of it than takes a moment. `poll` is called often,
  // and may throw.
  RecentTransactions(const datadir::DataDirectory& directory, Lsn redo,
                     const std::function<void()>& poll);

  // The first XID that neither pg_control nor the WAL that was read has in use.
  FullXid next_xid() const { return next_xid_; }
  // Whether the transaction may have changed pages since the checkpoint, or ended since.
  bool is_recent(Xid xid) const { return !xid.precedes(oldest_running_); }
  bool has_ended(Xid xid) const;
  // For a recent transaction on which the commit log is silent. One that is still open counts as
  // aborted, as a stop of the server would make it. Where the WAL that was read cannot tell, it
  // counts as committed, because most are.
  bool seems_committed(Xid xid) const;

 private:
  // For the transactions of one page of the commit log.
  struct Ends {
    std::bitset<kCommitLog.entries_per_page> ended;
    std::bitset<kCommitLog.entries_per_page> committed;
  };

  void take(const ParsedRecord& record, const Version& version);
  void note_in_use(Xid xid);

  FullXid next_xid_;
  Xid oldest_running_;
  bool is_whole_ = false;  // the WAL was read to its end
  std::map<std::uint64_t, Ends> ends_;
};

}  // namespace pgpvac::mvcc
