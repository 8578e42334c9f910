// Whether a tuple is live or dead. As in the server, its hint bits are believed first, and the
// commit log and the multixact files are consulted only where they say nothing.
#pragma once

#include "format/heap_tuple.hpp"

namespace pgpvac::mvcc {

class Transactions;

// HTSV_Result, heapam.h. In a stopped cluster, only a prepared transaction can be in progress.
enum class TupleStatus : std::uint8_t {
  live,           // HEAPTUPLE_LIVE
  deleting,       // HEAPTUPLE_DELETE_IN_PROGRESS: still visible
  inserting,      // HEAPTUPLE_INSERT_IN_PROGRESS: not visible yet
  recently_dead,  // HEAPTUPLE_RECENTLY_DEAD: some snapshot may still see it
  dead,           // HEAPTUPLE_DEAD, because its deletion committed
  aborted,        // HEAPTUPLE_DEAD, because its insertion never committed
};

struct Cutoffs {
  // OldestXmin in the server's VACUUM: no snapshot can see a tuple that was deleted before it.
  Xid oldest_xmin;
  // The table's relfrozenxid and relminmxid. A tuple with an older XID or multixact is damaged. An
  // invalid value turns that check off.
  Xid frozen_xid;
  MultiXactId min_multi;
};

struct Verdict {
  TupleStatus status = TupleStatus::live;
  TupleHeader hinted;  // the header, with the hint bits that were learnt
  // The transaction that deleted or updated the tuple, if it has committed or is prepared.
  Xid updater;
  // Whether xmax is a prepared transaction, or a multixact that has one as a member.
  bool xmax_open = false;
  // The multixact's oldest member. It is set only if xmax is a multixact and xmax_open is true.
  Xid oldest_member;

  bool removable() const { return status == TupleStatus::dead || status == TupleStatus::aborted; }
  // Whether a transaction that starts now would see the tuple.
  bool visible() const { return status == TupleStatus::live || status == TupleStatus::deleting; }
};

// The server's counterpart is HeapTupleSatisfiesVacuum, heapam_visibility.c. `xvac` matters only if
// the header has HEAP_MOVED. Throws Damage, to which the caller adds the block and the offset.
Verdict satisfies_vacuum(TupleHeader header, Xid xvac, const Cutoffs& cutoffs,
                         Transactions& transactions);

}  // namespace pgpvac::mvcc
