#include "mvcc/hints.hpp"

#include <fmt/core.h>

namespace pgpvac::mvcc {
namespace {

const char* word_for(Logged end) {
  return end == Logged::committed ? "committed" : "aborted";
}

[[noreturn]] void throw_contradiction(const NamedXid& named, std::string_view truth) {
  throw Damage(ProblemCode::hint_contradicts_log,
               fmt::format("{} {} is marked as {}, but {}", named.role, named.xid.value,
                           word_for(named.hint), truth));
}

// For a transaction whose outcome is not in the commit log: `logged` is missing or blank. That is
// normal for one that was running at a crash, and otherwise means that the log has lost it.
std::optional<Damage> check_where_silent(const NamedXid& named, Logged logged,
                                         Transactions& transactions) {
  const auto [role, xid, hint] = named;
  // A hint that says "committed" proves the loss, except before recovery, when the latest commits
  // are only in the WAL.
  const bool proves_loss = hint == Logged::committed && !transactions.awaits_recovery();
  if (!proves_loss && !transactions.is_lost(xid, logged)) {
    if (hint != Logged::blank || !xid.precedes(transactions.oldest_xid())) return std::nullopt;
    throw Damage(ProblemCode::xid_status_unknown,
                 fmt::format("the status of transaction {} is unknown: it has no hint, and is "
                             "older than the commit log",
                             xid.value));
  }
  // If the server ran after the log was wiped, it took the transaction for aborted and set wrong
  // hints. Rows that it had hinted before the loss then say the opposite.
  if (hint == Logged::aborted && transactions.hinted().has_both_hints(xid))
    throw_contradiction(named, "the commit log has lost it, and other rows say that it committed");
  return Damage(ProblemCode::xid_status_lost,
                fmt::format("the commit log {} {} {}, which {} settles",
                            logged == Logged::blank ? "is blank for" : "has no page for", role,
                            xid.value, hint == Logged::blank ? "another row's hint" : "its hint"));
}

}  // namespace

std::optional<Damage> check_hints(TupleHeader header, Xid xvac, const Verdict& verdict,
                                  Transactions& transactions) {
  // The xmax of a tuple whose insertion aborted has no effect, so it is not checked.
  if (verdict.status == TupleStatus::aborted) header.xmax = {};
  std::optional<Damage> lost;
  for_each_xid(header, xvac, transactions, [&](const NamedXid& named) {
    if (transactions.is_prepared(named.xid)) {
      // A prepared transaction has no outcome yet, so it can have no hint. Before recovery, though,
      // it may have ended after the checkpoint that lists it as prepared.
      if (named.hint != Logged::blank && !transactions.awaits_recovery())
        throw_contradiction(named, "is prepared");
      return;
    }
    const Logged logged = transactions.logged(named.xid);
    if (logged == Logged::missing || logged == Logged::blank) {
      if (auto damage = check_where_silent(named, logged, transactions)) lost = std::move(damage);
    } else if (named.hint != Logged::blank && named.hint != logged) {
      transactions.dispute(named.xid);
      throw_contradiction(named, fmt::format("is {}", word_for(logged)));
    }
  });
  return lost;
}

void require_undisputed(TupleHeader header, Xid xvac, Transactions& transactions) {
  if (!transactions.has_disputes()) return;
  for_each_xid(header, xvac, transactions, [&](const NamedXid& named) {
    if (named.hint != Logged::blank || !transactions.is_disputed(named.xid)) return;
    throw Damage(
        ProblemCode::hint_contradicts_log,
        fmt::format("the row is kept: another row's hint contradicts the commit log on {} {}",
                    named.role, named.xid.value));
  });
}

}  // namespace pgpvac::mvcc
