// The transactions that a run makes itself. They are for the leader, while no worker runs.
#pragma once

#include "commit/batcher.hpp"
#include "format/transaction_records.hpp"

namespace pgpvac::commit {

// Whether wraparound is far enough away for a run to assign XIDs.
bool may_take_xids(const Checkpoint& checkpoint);

// It must begin and end inside one Batcher::without_checkpoint(). One that a crash cuts short stays
// "in progress" in pg_xact, which counts as aborted once the cluster has been shut down.
class Transaction {
 public:
  // Assigns the next XID. Replay learns of that from the first record that carries it, so no page
  // may hold the XID before then.
  Transaction(Session& session, Batcher& batcher);

  Xid xid() const { return xid_; }
  // Takes an AccessExclusiveLock, which keeps readers on a standby out of the relation.
  void lock(Oid database, Oid relation);

  // When it returns, the commit is durable and the files in `end.dropped` are gone.
  void commit(TransactionEnd end);
  // Drops these files, on standbys too.
  void abort(std::vector<RelFileLocator> dropped = {});

 private:
  Session& session_;
  Batcher& batcher_;
  Xid xid_;
};

// Starts and aborts a transaction, so that the XID that was next lies in the past, and these files
// are dropped.
void abort_transaction(Session& session, Batcher& batcher,
                       std::vector<RelFileLocator> dropped = {});

// What a durable commit record leaves to do, for a run and for its replay: the entries in pg_xact
// and pg_commit_ts, and the dropped files.
void apply_commit(const datadir::DataDirectory& directory, Disk& disk, Xid xid,
                  const TransactionEnd& end, Checkpoint& checkpoint);

}  // namespace pgpvac::commit
