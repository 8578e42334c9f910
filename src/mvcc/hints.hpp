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
void for_each_xid(TupleHeader header, Xid xvac, Transactions& transactions, Visit visit) {
  using namespace infomask;
  const auto hint = [&](std::uint16_t committed, std::uint16_t invalid) {
    if (header.has(invalid)) return Logged::aborted;
    return header.has(committed) ? Logged::committed : Logged::blank;
  };
  if (header.has(kMoved)) {
    // The hints of a moved tuple speak of its xvac, but do not say how that ended.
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

// For a tuple that satisfies_vacuum() has found a verdict for. Throws Damage if a hint is
// contradicted. Returns the damage where the log has lost a transaction, so that only hints say how
// it ended.
std::optional<Damage> check_hints(TupleHeader header, Xid xvac, const Verdict& verdict,
                                  Transactions& transactions);

// Before a tuple is removed on the commit log's word. Damage if check_hints() has found that
// contradicted, in any process.
void require_undisputed(TupleHeader header, Xid xvac, Transactions& transactions);

}  // namespace pgpvac::mvcc
