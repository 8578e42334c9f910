#include "check/stamps.hpp"

#include <fmt/core.h>

namespace pgpvac::check {
namespace {

using namespace infomask;
using mvcc::Logged;

Logged hint(TupleStamp stamp, std::uint16_t committed, std::uint16_t invalid) {
  if (stamp.has(invalid)) return Logged::aborted;
  return stamp.has(committed) ? Logged::committed : Logged::blank;
}

class StampCheck {
 public:
  StampCheck(const Subject& subject, TupleStamp stamp)
      : subject_(subject), transactions_(subject.transactions), stamp_(stamp) {}

  StampFinding run(const mvcc::Cutoffs& cutoffs, Xid xvac) {
    try {
      const std::optional<Damage> too_old = judge(cutoffs, xvac);
      check_xmin(xvac);
      if (found_.verdict.fate != mvcc::Fate::aborted) check_xmax();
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
  std::optional<Damage> judge(const mvcc::Cutoffs& cutoffs, Xid xvac) {
    try {
      found_.verdict = mvcc::judge(stamp_, xvac, cutoffs, transactions_);
      return std::nullopt;
    } catch (const Damage& damage) {
      found_.verdict = mvcc::judge(stamp_, xvac, {cutoffs.oldest_xmin}, transactions_);
      return damage;
    }
  }

  void check_xmin(Xid xvac) {
    if (stamp_.xmin_frozen()) return;
    found_.unfrozen.note(stamp_.xmin);
    if (stamp_.has(kMoved)) {
      if (!stamp_.has(kXminFrozen) && xvac.normal()) compare("xvac", xvac, Logged::blank);
    } else if (stamp_.xmin.normal()) {
      compare("xmin", stamp_.xmin, hint_on_xmin(stamp_));
    }
  }

  void check_xmax() {
    if (!stamp_.has(kXmaxIsMulti)) {
      found_.unfrozen.note(stamp_.xmax);
      if (stamp_.xmax.normal() && !stamp_.xmax_only_locks()) {
        compare("xmax", stamp_.xmax, hint_on_xmax(stamp_));
      }
      return;
    }
    if (stamp_.has(kXmaxCommitted)) {
      throw Damage(ProblemCode::tuple_header, "a multixact is marked as committed");
    }
    if (stamp_.locked_before_upgrade()) return;
    found_.unfrozen.note(stamp_.multixact());
    if (!stamp_.xmax.valid() || stamp_.xmax_only_locks() || stamp_.has(kXmaxInvalid)) return;
    for (const mvcc::Member& member : transactions_.multixacts().members(stamp_.multixact())) {
      if (member.updates) compare("update XID", member.xid, Logged::blank);
    }
  }

  void compare(const char* role, Xid xid, Logged hinted) {
    found_.unfrozen.note(xid);
    const Logged logged = transactions_.logged(xid);
    const bool prepared = transactions_.is_prepared(xid);
    if (prepared && subject_.unreplayed_from) return;  // it may have ended since
    if (prepared || logged == Logged::committed || logged == Logged::aborted) {
      if (hinted == Logged::blank || hinted == logged) return;
      const auto word = [](Logged end) {
        return end == Logged::committed ? "committed" : "aborted";
      };
      throw Damage(ProblemCode::hint_contradicts_log,
                   fmt::format("{} {} is marked as {}, but is {}", role, xid.value, word(hinted),
                               prepared ? "prepared" : word(logged)));
    }
    // The verdict has come from the hint of another tuple, or else from the blank.
    const bool borrowed = hinted == Logged::blank && transactions_.hinted().is_lost(xid);
    if (borrowed) return note_lost(role, xid, logged, "another row's hint");
    if (hinted == Logged::blank) return require_trusted_blank(xid);
    // Until recovery, the log lacks the latest commits.
    if (logged != Logged::missing && (hinted == Logged::aborted || subject_.unreplayed_from))
      return;
    found_.log_gap = true;
    // The server removes a dead tuple on the word of its hints, but asks the log before it freezes.
    if (!found_.verdict.removable()) note_lost(role, xid, logged, "its hint");
  }

  void require_trusted_blank(Xid xid) const {
    if (!xid.precedes(subject_.oldest().xid)) return;
    throw Damage(ProblemCode::xid_status_unknown,
                 fmt::format("the status of transaction {} is unknown: it has no hint, and is "
                             "older than the commit log",
                             xid.value));
  }

  void note_lost(const char* role, Xid xid, Logged logged, const char* witness) {
    found_.log_gap = true;
    found_.damage.emplace(ProblemCode::xid_status_lost,
                          fmt::format("the commit log {} {} {}, which {} settles",
                                      logged == Logged::blank ? "is blank for" : "has no page for",
                                      role, xid.value, witness));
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
  StampFinding found_;
};

}  // namespace

StampFinding check_stamp(const Subject& subject, const Table& table, TupleStamp stamp, Xid xvac) {
  StampFinding found = StampCheck(subject, stamp).run(table.cutoffs, xvac);
  if (found.damage && found.damage->code() == ProblemCode::xid_status_unknown &&
      table.heap.relation->kind == catalog::Kind::toast) {
    found.remedy = Remedy::keep_chunk;
    found.damage =
        Damage(ProblemCode::xid_status_lost,
               fmt::format("{}; a TOAST chunk can be kept either way", found.damage->what()));
  }
  return found;
}

// A frozen tuple's xmin may be of an earlier epoch, and a moved one's hints speak of its xvac.
Logged hint_on_xmin(TupleStamp stamp) {
  if (stamp.xmin_frozen() || stamp.has(kMoved)) return Logged::blank;
  return hint(stamp, kXminCommitted, kXminInvalid);
}

// A locker is marked invalid however it ended.
Logged hint_on_xmax(TupleStamp stamp) {
  if (stamp.has(kXmaxIsMulti) || stamp.xmax_only_locks()) return Logged::blank;
  return hint(stamp, kXmaxCommitted, kXmaxInvalid);
}

}  // namespace pgpvac::check
