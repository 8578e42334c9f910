// Comparing a tuple's hint bits with the commit log. If the two disagree, one of them is damaged.
// The server believes the hints without checking, and freezing or removing the tuple would destroy
// the evidence, so we check first.
#pragma once

#include <optional>

#include "mvcc/transactions.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::mvcc {

// A transaction whose outcome decides whether a tuple is visible.
struct NamedXid {
  const char* role;  // for messages: "xmin", "xmax", "xvac" or "update XID"
  Xid xid;
  Logged hint;  // the outcome according to the tuple's hint bits, or blank if they are not set
};

// Visits the transactions of a tuple whose hints can be compared with the commit log. It skips a
// frozen xmin, whose number may have been reused since a wraparound. It also skips an xmax that
// only locks, which gets HEAP_XMAX_INVALID even if it committed. Throws Damage if a multixact's
// members cannot be read.
template <typename Visit>
void for_each_xid(TupleHeader header, Xid xvac, Transactions& transactions, Visit visit) {
  using namespace infomask;
  const auto hint = [&](std::uint16_t committed, std::uint16_t invalid) {
    if (header.has(invalid)) return Logged::aborted;
    return header.has(committed) ? Logged::committed : Logged::blank;
  };
  if (header.has(kMoved)) {
    // On a moved tuple, the xmin hints say whether this copy is the real one, not whether xvac
    // committed. So xvac is visited without a hint, and only if the hints have not settled it.
    if (!header.has(kXminFrozen) && xvac.normal()) visit(NamedXid{"xvac", xvac, Logged::blank});
  } else if (!header.xmin_frozen() && header.xmin.normal()) {
    visit(NamedXid{"xmin", header.xmin, hint(kXminCommitted, kXminInvalid)});
  }
  const bool marked_aborted = (header.mask & kXminFrozen) == kXminInvalid;
  if (marked_aborted || !header.xmax.valid() || header.xmax_only_locks()) return;
  if (!header.has(kXmaxIsMulti)) {
    if (header.xmax.normal())
      visit(NamedXid{"xmax", header.xmax, hint(kXmaxCommitted, kXmaxInvalid)});
  } else {
    for (const MultiXactMember& member : transactions.multixacts().members(header.multixact())) {
      if (member.updates()) visit(NamedXid{"update XID", member.xid, hint(0, kXmaxInvalid)});
    }
  }
}

// `verdict` is what satisfies_vacuum() returned for the tuple. Throws Damage if a hint contradicts
// the commit log. Returns Damage, without throwing, if the log has lost a transaction and only
// hints say how it ended.
std::optional<Damage> check_hints(TupleHeader header, Xid xvac, const Verdict& verdict,
                                  Transactions& transactions);

// Call this before removing a tuple. Throws Damage if the tuple has no hint for a transaction, and
// check_hints(), in any process, has found another tuple whose hint contradicts the commit log on
// that transaction. The log may then be wrong, and the row alive.
void require_undisputed(TupleHeader header, Xid xvac, Transactions& transactions);

}  // namespace pgpvac::mvcc
