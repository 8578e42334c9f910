#include "check/stamps.hpp"

#include <fmt/core.h>

#include "mvcc/hints.hpp"

namespace pgpvac::check {
namespace {

using namespace infomask;

class StampCheck {
 public:
  StampCheck(const Subject& subject, TupleStamp stamp, Xid xvac)
      : subject_(subject), transactions_(subject.transactions), stamp_(stamp), xvac_(xvac) {}

  StampFinding run(const mvcc::Cutoffs& cutoffs) {
    try {
      const std::optional<Damage> too_old = judge(cutoffs);
      found_.damage = mvcc::check_hints(stamp_, xvac_, found_.verdict, transactions_);
      found_.log_gap = found_.damage.has_value();
      note_unfrozen();
      if (too_old) found_.damage = too_old;
      if (found_.damage)
        found_.remedy = too_old && logs_cover_it() ? Remedy::lower_horizon : Remedy::freeze;
    } catch (const Damage& damage) {
      found_.damage = damage;
      found_.log_gap |= damage.code() == ProblemCode::xid_status_unknown;
    }
    return std::move(found_);
  }

 private:
  // Returns the damage that a lower horizon would take away, and throws any other.
  std::optional<Damage> judge(const mvcc::Cutoffs& cutoffs) {
    try {
      found_.verdict = mvcc::judge(stamp_, xvac_, cutoffs, transactions_);
      return std::nullopt;
    } catch (const Damage& damage) {
      found_.verdict = mvcc::judge(stamp_, xvac_, {cutoffs.oldest_xmin}, transactions_);
      return damage;
    }
  }

  void note_unfrozen() {
    heap::Unfrozen& unfrozen = found_.unfrozen;
    TupleStamp stamp = stamp_;
    if (found_.verdict.fate == mvcc::Fate::aborted) stamp.xmax = {};
    if (!stamp.xmin_frozen()) unfrozen.note(stamp.xmin);
    if (!stamp.has(kXmaxIsMulti)) {
      unfrozen.note(stamp.xmax);
    } else if (!stamp.locked_before_upgrade()) {
      unfrozen.note(stamp.multixact());
    }
    mvcc::for_each_xid(stamp, xvac_, transactions_,
                       [&](const mvcc::NamedXid& named) { unfrozen.note(named.xid); });
  }

  bool logs_cover_it() const {
    const auto [xid, multi] = found_.unfrozen;
    const Horizons oldest = subject_.oldest();
    return !found_.log_gap && !(xid.valid() && xid.precedes(oldest.xid)) &&
           !(multi.valid() && multi.precedes(oldest.multi));
  }

  const Subject& subject_;
  mvcc::Transactions& transactions_;
  TupleStamp stamp_;
  Xid xvac_;
  StampFinding found_;
};

bool is_lost_cause(const StampFinding& found) {
  return found.damage && found.remedy == Remedy::discard;
}

// Whether the server's readers show the row whatever its xmax is, and no other version depends on
// that. A hint that the commit log contradicts is no such case: the row may have been deleted.
bool has_harmless_xmax(TupleStamp stamp, const Damage& damage) {
  if (damage.code() == ProblemCode::hint_contradicts_log) return false;
  return stamp.xmax_only_locks() || (stamp.has(kXmaxInvalid) && !stamp.hot_updated());
}

}  // namespace

StampFinding check_stamp(const Subject& subject, const Table& table, TupleStamp stamp, Xid xvac) {
  StampFinding found = StampCheck(subject, stamp, xvac).run(table.cutoffs);
  if (!is_lost_cause(found)) return found;
  if (has_harmless_xmax(stamp, *found.damage)) {
    StampFinding unlocked = StampCheck(subject, stamp.without_xmax(), xvac).run(table.cutoffs);
    if (!is_lost_cause(unlocked)) {
      unlocked.damage = found.damage;
      unlocked.remedy = Remedy::clear_lock;
      return unlocked;
    }
  }
  if (found.damage->code() == ProblemCode::xid_status_unknown &&
      table.heap.relation->kind == catalog::Kind::toast) {
    found.remedy = Remedy::keep_chunk;
    found.damage =
        Damage(ProblemCode::xid_status_lost,
               fmt::format("{}; a TOAST chunk can be kept either way", found.damage->what()));
  }
  return found;
}

}  // namespace pgpvac::check
