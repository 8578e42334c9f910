// All that a stopped cluster knows about its transactions, and the horizons that follow.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/problem.hpp"
#include "datadir/data_directory.hpp"
#include "format/replication_slot.hpp"
#include "format/two_phase.hpp"
#include "mvcc/hint_search.hpp"
#include "mvcc/multixact.hpp"

namespace pgpvac::mvcc {

class RecentTransactions;

enum class Status : std::uint8_t { committed, aborted, prepared };

// Who can see a table.
struct Audience {
  Oid database;          // zero for a shared catalog
  bool catalog = false;  // logical decoding reads it with old snapshots
};

// Of a table, a database or the cluster: nothing before them is left unfrozen.
struct Horizons {
  Xid xid;
  MultiXactId multi;
};

// It caches what it reads, so each process has its own copy; forking makes one.
class Transactions {
 public:
  // An Error if a prepared transaction's or a slot's file is damaged: no horizon is known then.
  // `deferred_xids` is vacuum_defer_cleanup_age. With `on_damage`, such a file is passed over.
  explicit Transactions(const datadir::DataDirectory& directory, std::uint32_t deferred_xids = 0,
                        const std::function<void(const Damage&)>& on_damage = {});

  // For reading pages that are newer than the control file: no XID lies in the future any more,
  // and one that the commit log does not reach yet has not committed.
  void look_past_checkpoint();
  // For an estimate of a cluster that is running or has crashed, which is called unsettled. Its
  // files lag behind each other, so no XID lies in the future, and status() guesses where it must.
  void take_as_unsettled(std::shared_ptr<const RecentTransactions> recent);
  bool is_unsettled() const { return recent_ != nullptr; }
  // Only if it is unsettled.
  const RecentTransactions& recent() const { return *recent_; }
  // Takes every blank in the commit log for an abort, in this process. That spares a sample the
  // search of the whole cluster's hints. Nothing may be removed on the strength of it.
  void never_search() { searches_ = false; }
  // Takes in the transactions that this run has made itself, up to `next`.
  void catch_up(FullXid next);

  FullXid next_xid() const { return checkpoint_.next_xid; }
  MultiXactId next_multi() const { return checkpoint_.next_multi.or_first(); }
  // A tuple with these or later ones is damaged. They are the next ones, unless it is unsettled.
  Xid xid_limit() const {
    return recent_ ? Xid{oldest_xid().value + INT32_MAX}.or_first() : next_xid().xid();
  }
  MultiXactId multi_limit() const {
    return recent_ ? MultiXactId{checkpoint_.oldest_multi.value + INT32_MAX}.or_first()
                   : next_multi();
  }
  const std::vector<PreparedTransaction>& prepared() const { return prepared_; }
  const std::vector<ReplicationSlot>& slots() const { return slots_; }
  MultiXactLog& multixacts() { return multixacts_; }
  // The commit log covers all from here on.
  Xid oldest_xid() const { return checkpoint_.oldest_xid; }
  // Whether WAL is still to be replayed, so that pages may be ahead of the commit log.
  bool awaits_recovery() const { return awaits_recovery_; }

  // Reads the hints of the whole cluster, so that status() can do without lost pages of the log.
  void learn_from_hints() { hinted_ = search_.learn(*this); }
  // Empty until then.
  const HintedLog& hinted() const { return hinted_; }
  // `logged` is missing or blank. Whether that is a loss, and not what a crash leaves of an abort.
  // The first question about a blank starts a HintSearch.
  bool is_lost(Xid xid, Logged logged);
  // `poll` is called often during such a search, and may throw to end it.
  void while_searching(std::function<void()> poll) { search_.set_poll(std::move(poll)); }

  // Tells all processes that a hint contradicts the commit log on this transaction. Of a flood,
  // some are forgotten.
  void dispute(Xid xid) {
    disputes_->xids[xid.value % disputes_->xids.size()] = xid.value;
    disputes_->any = true;
  }
  bool has_disputes() const { return disputes_->any.load(std::memory_order_relaxed); }
  bool is_disputed(Xid xid) const {
    return disputes_->xids[xid.value % disputes_->xids.size()] == xid.value;
  }

  // Of a normal XID before next_xid(). Damage if the commit log does not cover it.
  Status status(Xid xid);
  Logged logged(Xid xid);
  // What is wrong if the commit log lacks the page that the server reads when it starts.
  std::optional<Damage> check_log_end();
  // The pages of pg_multixact that the server reads when it starts, and that are missing.
  struct MissingPage {
    SlruLayout log;
    std::uint64_t page;
    Damage damage;
  };
  std::vector<MissingPage> check_multixact_ends(const datadir::DataDirectory& directory) const;
  bool is_prepared(Xid xid) const;

  // Nobody, now or later, can see a row version that was deleted before it.
  Xid oldest_xmin(Audience audience) const;
  // No transaction that is still open is a member of an earlier multixact.
  MultiXactId oldest_multi() const;
  bool is_possible(Horizons horizons) const {
    return horizons.xid.normal() && !next_xid().xid().precedes(horizons.xid) &&
           horizons.multi.valid() && !next_multi().precedes(horizons.multi);
  }

  // A prepared transaction that holds `mode`, or a stronger one, on a relation; or null.
  const PreparedTransaction* lock_holder(Oid database, Oid relation, LockMode mode) const;
  // Whether a prepared serializable transaction has read the relation.
  bool is_predicate_locked(Oid database, Oid relation) const;

 private:
  struct Disputes {
    std::atomic<bool> any;
    std::array<std::atomic<std::uint32_t>, 1 << 16> xids;
  };

  void list_prepared_xids();

  Checkpoint checkpoint_;
  std::shared_ptr<const RecentTransactions> recent_;
  bool searches_ = true;
  std::uint32_t deferred_xids_;
  Xid log_end_;  // invalid unless the commit log may lag
  Slru commit_log_;
  bool awaits_recovery_;
  HintSearch search_;
  HintedLog hinted_;
  workers::Shared<Disputes> disputes_;
  MultiXactLog multixacts_;
  std::vector<PreparedTransaction> prepared_;
  std::vector<std::uint32_t> prepared_xids_;  // sorted, subtransactions too
  std::vector<ReplicationSlot> slots_;
};

}  // namespace pgpvac::mvcc
