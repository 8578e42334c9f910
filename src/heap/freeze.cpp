#include "heap/freeze.hpp"

namespace pgpvac::heap {

TupleStamp freeze(const mvcc::Verdict& verdict, Xid oldest_xmin) {
  using namespace infomask;
  TupleStamp stamp = verdict.hinted;
  if (stamp.has(kXminCommitted)) {
    stamp.mask &= ~kMoved;  // the hint now says all that xvac did
    if (stamp.xmin.normal() && stamp.xmin.precedes(oldest_xmin)) stamp.mask |= kXminFrozen;
  }
  // A multixact with an open member stays whole, so that no new one has to be made.
  if (verdict.xmax_open) return stamp;
  if (!verdict.updater.valid()) return stamp.without_xmax();
  if (stamp.has(kXmaxIsMulti)) {
    stamp.xmax = verdict.updater;
    stamp.mask = (stamp.mask & ~kXmaxBits) | kXmaxCommitted;
  }
  return stamp;
}

Unfrozen unfrozen_in(const TupleStamp& stamp, const mvcc::Verdict& verdict) {
  Unfrozen unfrozen;
  if (!stamp.xmin_frozen()) unfrozen.note(stamp.xmin);
  if (stamp.has(infomask::kXmaxIsMulti)) {
    unfrozen.note(stamp.multixact());
    unfrozen.note(verdict.oldest_member);
  } else {
    unfrozen.note(stamp.xmax);
  }
  return unfrozen;
}

}  // namespace pgpvac::heap
