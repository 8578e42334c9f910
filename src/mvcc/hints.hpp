// Holding a tuple's hint bits against the commit log. The server's readers believe the hints, so
// once a tuple is frozen or removed on their word, nothing shows that the two ever disagreed.
#pragma once

#include <optional>

#include "mvcc/transactions.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::mvcc {

// A transaction whose end decides a tuple's fate.
struct NamedXid {
  const char* role;
  Xid xid;
  Logged hint;  // what the tuple's hint bits say, in the log's words: blank if nothing
};

// A frozen xmin may be of an earlier epoch, and a locker is marked invalid however it ended. So
// neither is visited. Throws Damage if a multixact's members cannot be read.
template <typename Visit>
void for_each_xid(TupleStamp stamp, Xid xvac, Transactions& transactions, Visit visit) {
  using namespace infomask;
  const auto hint = [&](std::uint16_t committed, std::uint16_t invalid) {
    if (stamp.has(invalid)) return Logged::aborted;
    return stamp.has(committed) ? Logged::committed : Logged::blank;
  };
  if (stamp.has(kMoved)) {
    // The hints of a moved tuple speak of its xvac, but do not say how that ended.
    if (!stamp.has(kXminFrozen) && xvac.normal()) visit(NamedXid{"xvac", xvac, Logged::blank});
  } else if (!stamp.xmin_frozen() && stamp.xmin.normal()) {
    visit(NamedXid{"xmin", stamp.xmin, hint(kXminCommitted, kXminInvalid)});
  }
  const bool marked_aborted = (stamp.mask & kXminFrozen) == kXminInvalid;
  if (marked_aborted || !stamp.xmax.valid() || stamp.xmax_only_locks()) return;
  if (!stamp.has(kXmaxIsMulti)) {
    if (stamp.xmax.normal())
      visit(NamedXid{"xmax", stamp.xmax, hint(kXmaxCommitted, kXmaxInvalid)});
  } else {
    for (const Member& member : transactions.multixacts().members(stamp.multixact())) {
      if (member.updates) visit(NamedXid{"update XID", member.xid, hint(0, kXmaxInvalid)});
    }
  }
}

// For a tuple that judge() has found a verdict for. Throws Damage if a hint is contradicted.
// Returns the damage where the log has lost a transaction, so that only hints say how it ended.
std::optional<Damage> check_hints(TupleStamp stamp, Xid xvac, const Verdict& verdict,
                                  Transactions& transactions);

// Before a tuple is removed on the commit log's word. Damage if check_hints() has found that
// contradicted, in any process.
void require_undisputed(TupleStamp stamp, Xid xvac, Transactions& transactions);

}  // namespace pgpvac::mvcc
