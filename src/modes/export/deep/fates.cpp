#include "modes/export/deep/fates.hpp"

namespace pgpvac::row_export::deep {
namespace {

// A deleted tuple's t_ctid points to itself. Without its offset, a deletion cannot be told from an
// update that changed a key and stayed on the page; the caller looks for that new version.
bool looks_deleted(const Trace& trace, BlockNumber block) {
  if (trace.offset != 0) return trace.ctid() == Tid{block, trace.offset};
  const TupleHeader header = trace.header();
  return trace.ctid().block == block && !header.hot_updated() &&
         (header.mask2 & infomask2::kKeysUpdated) != 0;
}

}  // namespace

Death Fates::of(const Trace& trace, BlockNumber block) const {
  using End = RowChanges::End;
  const TupleHeader header = trace.header();
  const std::uint16_t hints = header.mask & infomask::kXminFrozen;
  if (trace.end == End::withdrawn || !header.xmin.valid() || hints == infomask::kXminInvalid ||
      (hints == 0 && status_of(header.xmin) == XidStatus::aborted))
    return {Fate::aborted};
  if (trace.ended_by.valid() && status_of(trace.ended_by) == XidStatus::committed)
    return {trace.end == End::deleted ? Fate::deleted : Fate::updated, trace.ended_by};
  if (const Xid xmax = committed_xmax(header); xmax.valid())
    return {looks_deleted(trace, block) ? Fate::deleted : Fate::updated, xmax};
  return {};
}

// The commit log comes first, because the WAL may hold a timeline that this cluster has left. Where
// the log is blank and up to date, the transaction did not commit here.
XidStatus Fates::status_of(Xid xid) const {
  if (!xid.normal()) return XidStatus::committed;
  switch (transactions_.logged(xid)) {
    case mvcc::Logged::committed:
      return XidStatus::committed;
    case mvcc::Logged::aborted:
      return XidStatus::aborted;
    case mvcc::Logged::blank:
      return transactions_.awaits_recovery() ? wal_.status(xid) : XidStatus::in_progress;
    default:
      return wal_.status(xid);
  }
}

// Invalid unless a transaction that is known to have committed has deleted or updated the tuple.
Xid Fates::committed_xmax(TupleHeader header) const {
  if (!header.xmax.valid() || header.has(infomask::kXmaxInvalid) || header.xmax_only_locks())
    return {};
  if (header.has(infomask::kXmaxCommitted)) return header.xmax;
  Xid updater = header.xmax;
  if (header.has(infomask::kXmaxIsMulti)) {
    try {
      const auto members = transactions_.multixacts().members(header.multixact());
      const auto member = std::ranges::find_if(members, &MultiXactMember::updates);
      updater = member != members.end() ? member->xid : Xid{};
    } catch (const Damage&) {
      return {};  // the multixact is as old as the image, and has been truncated away
    }
  }
  return updater.valid() && status_of(updater) == XidStatus::committed ? updater : Xid{};
}

}  // namespace pgpvac::row_export::deep
