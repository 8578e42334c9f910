#include "heap/freeze.hpp"

namespace pgpvac::heap {

TupleHeader freeze(const mvcc::Verdict& verdict, Xid oldest_xmin) {
  using namespace infomask;
  TupleHeader header = verdict.hinted;
  if (header.has(kXminCommitted)) {
    header.mask &= ~kMoved;  // the hint records the outcome, so xvac is no longer needed
    if (header.xmin.normal() && header.xmin.precedes(oldest_xmin)) header.mask |= kXminFrozen;
  }
  // An xmax that involves a prepared transaction is kept as it is. Dropping a multixact's finished
  // members, as the server does, would mean creating a new multixact.
  if (verdict.xmax_open) return header;
  if (!verdict.updater.valid()) return header.without_xmax();
  if (header.has(kXmaxIsMulti)) {
    header.xmax = verdict.updater;
    header.mask = (header.mask & ~kXmaxBits) | kXmaxCommitted;
  }
  return header;
}

Unfrozen unfrozen_in(const TupleHeader& header, const mvcc::Verdict& verdict) {
  Unfrozen unfrozen;
  if (!header.xmin_frozen()) unfrozen.note(header.xmin);
  if (header.has(infomask::kXmaxIsMulti)) {
    unfrozen.note(header.multixact());
    unfrozen.note(verdict.oldest_member);
  } else {
    unfrozen.note(header.xmax);
  }
  return unfrozen;
}

}  // namespace pgpvac::heap
