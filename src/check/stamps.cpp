#include "check/stamps.hpp"

#include <fmt/core.h>

namespace pgpvac::check {
namespace {

using namespace infomask;
using mvcc::Logged;

// A horizon older than this would keep the server from handing out XIDs or multixacts.
constexpr std::uint32_t kMostAge = 2'100'000'000;

class StampCheck {
 public:
  StampCheck(const Subject& subject, Blanks blanks, TupleStamp stamp)
      : subject_(subject), transactions_(subject.transactions), blanks_(blanks), stamp_(stamp) {}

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
    }
    return std::move(found_);
  }

 private:
  Checkpoint checkpoint() const { return subject_.directory.control().checkpoint(); }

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

  // What the hint bits say, in the log's words.
  Logged hint(std::uint16_t committed, std::uint16_t invalid) const {
    if (stamp_.has(invalid)) return Logged::aborted;
    return stamp_.has(committed) ? Logged::committed : Logged::blank;
  }

  void check_xmin(Xid xvac) {
    if (stamp_.xmin_frozen()) return;
    found_.unfrozen.note(stamp_.xmin);
    if (stamp_.has(kMoved)) {
      if (!stamp_.has(kXminFrozen) && xvac.normal()) compare("xvac", xvac, Logged::blank);
    } else if (stamp_.xmin.normal()) {
      compare("xmin", stamp_.xmin, hint(kXminCommitted, kXminInvalid));
    }
  }

  void check_xmax() {
    if (!stamp_.has(kXmaxIsMulti)) {
      found_.unfrozen.note(stamp_.xmax);
      if (stamp_.xmax.normal() && !stamp_.xmax_only_locks()) {
        compare("xmax", stamp_.xmax, hint(kXmaxCommitted, kXmaxInvalid));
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
    members_read_ = true;
  }

  void compare(const char* role, Xid xid, Logged hinted) {
    found_.unfrozen.note(xid);
    const Logged logged = transactions_.logged(xid);
    const bool prepared = transactions_.is_prepared(xid);
    if (prepared || logged == Logged::committed || logged == Logged::aborted) {
      if (hinted == Logged::blank || hinted == logged) return;
      const auto word = [](Logged end) {
        return end == Logged::committed ? "committed" : "aborted";
      };
      throw Damage(ProblemCode::hint_contradicts_log,
                   fmt::format("{} {} is marked as {}, but is {}", role, xid.value, word(hinted),
                               prepared ? "prepared" : word(logged)));
    }
    if (hinted != Logged::blank) return note_silent_log(role, xid, hinted, logged);
    if (blanks_ == Blanks::unknown || xid.precedes(checkpoint().oldest_xid)) {
      throw Damage(ProblemCode::xid_status_unknown,
                   fmt::format("the status of transaction {} is unknown: it has no hint, and the "
                               "commit log may have lost it",
                               xid.value));
    }
  }

  // The server removes a dead tuple on the word of its hints, but asks the log before it freezes.
  void note_silent_log(const char* role, Xid xid, Logged hinted, Logged logged) {
    // Until recovery, the log lacks the latest commits.
    const bool wiped =
        logged == Logged::blank && hinted == Logged::committed && !subject_.unreplayed_from;
    if (logged != Logged::missing && !wiped) return;
    found_.log_wiped |= wiped;
    log_has_gap_ = true;
    if (found_.verdict.removable()) return;
    found_.damage.emplace(ProblemCode::xid_status_lost,
                          fmt::format("the commit log {} {} {}, which a hint settles",
                                      wiped ? "is blank for" : "has no page for", role, xid.value));
  }

  bool logs_cover_it() const {
    const auto [xid, multi] = found_.unfrozen;
    if (xid.valid() && xid.precedes(checkpoint().oldest_xid)) {
      const Logged logged = transactions_.logged(xid);
      if (logged == Logged::missing || logged == Logged::blank ||
          xid.age_at(transactions_.next_xid().xid()) > kMostAge) {
        return false;
      }
    }
    if (multi.valid() && multi.precedes(checkpoint().oldest_multi) &&
        (!members_read_ || multi.age_at(transactions_.next_multi()) > kMostAge)) {
      return false;
    }
    return !log_has_gap_;
  }

  const Subject& subject_;
  mvcc::Transactions& transactions_;
  Blanks blanks_;
  TupleStamp stamp_;
  StampFinding found_;
  bool log_has_gap_ = false;
  bool members_read_ = false;
};

}  // namespace

StampFinding check_stamp(const Subject& subject, const mvcc::Cutoffs& cutoffs, Blanks blanks,
                         TupleStamp stamp, Xid xvac) {
  return StampCheck(subject, blanks, stamp).run(cutoffs, xvac);
}

}  // namespace pgpvac::check
