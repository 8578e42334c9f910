#include "mvcc/visibility.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "mvcc/transactions.hpp"

namespace pgpvac::mvcc {
namespace {

using namespace infomask;

[[noreturn]] void throw_out_of_range(ProblemCode code, const char* role, std::uint32_t id,
                                     const char* relation, std::uint32_t limit) {
  throw Damage(code, fmt::format("found {} {} {} {}", role, id, relation, limit));
}

class VisibilityCheck {
 public:
  VisibilityCheck(TupleHeader header, const Cutoffs& cutoffs, Transactions& transactions)
      : header_(header),
        cutoffs_(cutoffs),
        transactions_(transactions),
        verdict_{.hinted = header} {}

  Verdict decide(Xid xvac) {
    const Status inserted = insertion(xvac);
    if (inserted == Status::aborted) {
      require_readable_updater();
      verdict_.status = TupleStatus::aborted;
      return verdict_;
    }
    const Status deleted = header_.has(kXmaxIsMulti) ? multixact_deletion() : plain_deletion();
    if (deleted == Status::aborted && !verdict_.xmax_open) verdict_.hinted.mask |= kXmaxInvalid;
    if (inserted == Status::prepared) {
      verdict_.status = TupleStatus::inserting;
    } else if (deleted == Status::prepared) {
      verdict_.status = TupleStatus::deleting;
    } else if (deleted == Status::committed) {
      verdict_.status = verdict_.updater.precedes(cutoffs_.oldest_xmin)
                            ? TupleStatus::dead
                            : TupleStatus::recently_dead;
    }
    return verdict_;
  }

 private:
  void require_in_range(const char* role, Xid xid) const {
    const Xid next = transactions_.xid_limit();
    if (!xid.normal()) {
      throw Damage(ProblemCode::tuple_header, fmt::format("{} cannot be {}", role, xid.value));
    }
    if (!xid.precedes(next)) {
      throw_out_of_range(ProblemCode::xid_in_future, role, xid.value, "at or after the next XID",
                         next.value);
    }
    if (xid.precedes(cutoffs_.frozen_xid)) {
      throw_out_of_range(ProblemCode::xid_before_relfrozenxid, role, xid.value,
                         "from before relfrozenxid", cutoffs_.frozen_xid.value);
    }
  }

  void require_in_range(MultiXactId multi) const {
    if (!multi.precedes(transactions_.multi_limit())) {
      throw_out_of_range(ProblemCode::multixact_in_future, "multixact", multi.value,
                         "at or after the next multixact", transactions_.next_multi().value);
    }
    if (multi.precedes(cutoffs_.min_multi)) {
      throw_out_of_range(ProblemCode::multixact_before_relminmxid, "multixact", multi.value,
                         "from before relminmxid", cutoffs_.min_multi.value);
    }
  }

  Status insertion(Xid xvac) {
    if (header_.xmin_frozen()) return Status::committed;
    if (header_.xmin.normal()) require_in_range("xmin", header_.xmin);
    if (header_.has(kXminCommitted)) return Status::committed;
    if (header_.has(kXminInvalid)) return Status::aborted;
    const Status status = header_.has(kMoved)     ? move(xvac)
                          : header_.xmin.normal() ? transactions_.status(header_.xmin)
                          : header_.xmin.valid()
                              ? Status::committed
                              : Status::aborted;  // a cancelled speculative insertion
    if (status == Status::committed) verdict_.hinted.mask |= kXminCommitted;
    return status;
  }

  // Before 9.0, VACUUM FULL moved a tuple by leaving two copies, and pg_upgrade keeps them. If its
  // transaction, xvac, committed, the HEAP_MOVED_IN copy is the real one; otherwise the
  // HEAP_MOVED_OFF copy is.
  Status move(Xid xvac) {
    if (xvac.normal()) require_in_range("xvac", xvac);
    const bool moved =
        xvac.normal() ? transactions_.status(xvac) == Status::committed : xvac.valid();
    return moved != header_.has(kMovedOff) ? Status::committed : Status::aborted;
  }

  // This and multixact_deletion() return the status of the transaction that deleted the tuple. They
  // also return "aborted" if there is none, or if xmax only locks it, since the effect is the same.
  Status plain_deletion() {
    if (!header_.xmax.valid()) return Status::aborted;
    require_in_range("xmax", header_.xmax);
    if (header_.has(kXmaxInvalid)) return Status::aborted;
    if (header_.xmax_only_locks()) {
      verdict_.xmax_open = transactions_.is_prepared(header_.xmax);
      return Status::aborted;
    }
    const Status status =
        header_.has(kXmaxCommitted) ? Status::committed : transactions_.status(header_.xmax);
    if (status == Status::committed) verdict_.hinted.mask |= kXmaxCommitted;
    if (status != Status::aborted) verdict_.updater = header_.xmax;
    verdict_.xmax_open = status == Status::prepared;
    return status;
  }

  // The server's pruning looks up the updater even of a tuple whose insertion aborted, and fails if
  // the multixact cannot be read. So that is damage here too, although the verdict does not need
  // it.
  void require_readable_updater() {
    if (!header_.has(kXmaxIsMulti) || !header_.xmax.valid() ||
        header_.has(kXmaxInvalid | kLockOnly))
      return;
    require_in_range(header_.multixact());
    transactions_.multixacts().members(header_.multixact());
  }

  Status multixact_deletion() {
    if (!header_.xmax.valid() || header_.locked_before_upgrade()) return Status::aborted;
    require_in_range(header_.multixact());
    if (header_.has(kXmaxInvalid)) return Status::aborted;
    const bool only_locks = header_.xmax_only_locks();
    // In an unsettled cluster, the members of a new multixact need not be on disk.
    if (only_locks && (header_.multixact().precedes(transactions_.oldest_multi()) ||
                       !header_.multixact().precedes(transactions_.next_multi())))
      return Status::aborted;

    Xid updater;
    Xid oldest = transactions_.next_xid().xid();
    for (const MultiXactMember& member : transactions_.multixacts().members(header_.multixact())) {
      verdict_.xmax_open |= transactions_.is_prepared(member.xid);
      oldest = older(oldest, member.xid);
      if (member.updates() && updater.valid()) throw bad_members("two updaters");
      if (member.updates()) updater = member.xid;
    }
    if (verdict_.xmax_open) verdict_.oldest_member = oldest;
    if (only_locks) return Status::aborted;
    if (!updater.valid()) throw bad_members("no updater, although the tuple says so");
    require_in_range("update XID", updater);
    const Status status = transactions_.status(updater);
    if (status != Status::aborted) verdict_.updater = updater;
    return status;
  }

  Damage bad_members(const char* what) const {
    return {ProblemCode::multixact_unreadable,
            fmt::format("multixact {} has {}", header_.xmax.value, what)};
  }

  TupleHeader header_;
  const Cutoffs& cutoffs_;
  Transactions& transactions_;
  Verdict verdict_;
};

}  // namespace

Verdict satisfies_vacuum(TupleHeader header, Xid xvac, const Cutoffs& cutoffs,
                         Transactions& transactions) {
  return VisibilityCheck(header, cutoffs, transactions).decide(xvac);
}

}  // namespace pgpvac::mvcc
