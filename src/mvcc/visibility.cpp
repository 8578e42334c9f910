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

class Judge {
 public:
  Judge(TupleStamp stamp, const Cutoffs& cutoffs, Transactions& transactions)
      : stamp_(stamp), cutoffs_(cutoffs), transactions_(transactions), verdict_{.hinted = stamp} {}

  Verdict decide(Xid xvac) {
    const Status inserted = insertion(xvac);
    if (inserted == Status::aborted) {
      require_readable_updater();
      verdict_.fate = Fate::aborted;
      return verdict_;
    }
    const Status deleted = stamp_.has(kXmaxIsMulti) ? multixact_deletion() : plain_deletion();
    if (deleted == Status::aborted && !verdict_.xmax_open) verdict_.hinted.mask |= kXmaxInvalid;
    if (inserted == Status::prepared) {
      verdict_.fate = Fate::inserting;
    } else if (deleted == Status::prepared) {
      verdict_.fate = Fate::deleting;
    } else if (deleted == Status::committed) {
      verdict_.fate =
          verdict_.updater.precedes(cutoffs_.oldest_xmin) ? Fate::dead : Fate::recently_dead;
    }
    return verdict_;
  }

 private:
  void require_in_range(const char* role, Xid xid) const {
    const Xid next = transactions_.next_xid().xid();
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
    if (!multi.precedes(transactions_.next_multi())) {
      throw_out_of_range(ProblemCode::multixact_in_future, "multixact", multi.value,
                         "at or after the next multixact", transactions_.next_multi().value);
    }
    if (multi.precedes(cutoffs_.min_multi)) {
      throw_out_of_range(ProblemCode::multixact_before_relminmxid, "multixact", multi.value,
                         "from before relminmxid", cutoffs_.min_multi.value);
    }
  }

  Status insertion(Xid xvac) {
    if (stamp_.xmin_frozen()) return Status::committed;
    if (stamp_.xmin.normal()) require_in_range("xmin", stamp_.xmin);
    if (stamp_.has(kXminCommitted)) return Status::committed;
    if (stamp_.has(kXminInvalid)) return Status::aborted;
    const Status status = stamp_.has(kMoved)     ? move(xvac)
                          : stamp_.xmin.normal() ? transactions_.status(stamp_.xmin)
                          : stamp_.xmin.valid()  ? Status::committed
                                                 : Status::aborted;  // a speculative insertion
    if (status == Status::committed) verdict_.hinted.mask |= kXminCommitted;
    return status;
  }

  // Of the two copies that an old VACUUM FULL left, its outcome decides which one counts.
  Status move(Xid xvac) {
    if (xvac.normal()) require_in_range("xvac", xvac);
    const bool moved =
        xvac.normal() ? transactions_.status(xvac) == Status::committed : xvac.valid();
    return moved != stamp_.has(kMovedOff) ? Status::committed : Status::aborted;
  }

  // Here and below, "aborted" also stands for "nobody has deleted it".
  Status plain_deletion() {
    if (!stamp_.xmax.valid()) return Status::aborted;
    require_in_range("xmax", stamp_.xmax);
    if (stamp_.has(kXmaxInvalid)) return Status::aborted;
    if (stamp_.xmax_only_locks()) {
      verdict_.xmax_open = transactions_.is_prepared(stamp_.xmax);
      return Status::aborted;
    }
    const Status status =
        stamp_.has(kXmaxCommitted) ? Status::committed : transactions_.status(stamp_.xmax);
    if (status == Status::committed) verdict_.hinted.mask |= kXmaxCommitted;
    if (status != Status::aborted) verdict_.updater = stamp_.xmax;
    verdict_.xmax_open = status == Status::prepared;
    return status;
  }

  // The server looks the updater up even in a tuple that it removes as never inserted.
  void require_readable_updater() {
    if (!stamp_.has(kXmaxIsMulti) || !stamp_.xmax.valid() || stamp_.has(kXmaxInvalid | kLockOnly))
      return;
    require_in_range(stamp_.multixact());
    transactions_.multixacts().members(stamp_.multixact());
  }

  Status multixact_deletion() {
    if (!stamp_.xmax.valid() || stamp_.locked_before_upgrade()) return Status::aborted;
    require_in_range(stamp_.multixact());
    if (stamp_.has(kXmaxInvalid)) return Status::aborted;
    const bool only_locks = stamp_.xmax_only_locks();
    if (only_locks && stamp_.multixact().precedes(transactions_.oldest_multi()))
      return Status::aborted;

    Xid updater;
    Xid oldest = transactions_.next_xid().xid();
    for (const Member& member : transactions_.multixacts().members(stamp_.multixact())) {
      verdict_.xmax_open |= transactions_.is_prepared(member.xid);
      oldest = older(oldest, member.xid);
      if (member.updates && updater.valid()) throw bad_members("two updaters");
      if (member.updates) updater = member.xid;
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
            fmt::format("multixact {} has {}", stamp_.xmax.value, what)};
  }

  TupleStamp stamp_;
  const Cutoffs& cutoffs_;
  Transactions& transactions_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(TupleStamp stamp, Xid xvac, const Cutoffs& cutoffs, Transactions& transactions) {
  return Judge(stamp, cutoffs, transactions).decide(xvac);
}

}  // namespace pgpvac::mvcc
