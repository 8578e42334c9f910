// What has become of a tuple, decided as the server decides it: hints first, then the logs.
#pragma once

#include "format/heap_tuple.hpp"

namespace pgpvac::mvcc {

class Transactions;

enum class TupleStatus : std::uint8_t {
  live,
  deleting,       // live, but a prepared transaction has deleted or updated it
  inserting,      // by a prepared transaction
  recently_dead,  // some snapshot may still see it
  dead,
  aborted,  // its insertion never committed
};

struct Cutoffs {
  Xid oldest_xmin;
  // The table's relfrozenxid and relminmxid. Anything before them is damage. Invalid: not checked.
  Xid frozen_xid;
  MultiXactId min_multi;
};

struct Verdict {
  TupleStatus status = TupleStatus::live;
  TupleHeader hinted;  // the header, with the hint bits that were learnt
  // Who deleted or updated it, if that is committed or prepared.
  Xid updater;
  // A prepared transaction is xmax, or one of its members.
  bool xmax_open = false;
  // Of a multixact that is open.
  Xid oldest_member;

  bool removable() const { return status == TupleStatus::dead || status == TupleStatus::aborted; }
  // To a transaction that starts now.
  bool visible() const { return status == TupleStatus::live || status == TupleStatus::deleting; }
};

// `xvac` matters only if the header says that the tuple was moved. Throws Damage, without a place.
Verdict satisfies_vacuum(TupleHeader header, Xid xvac, const Cutoffs& cutoffs,
                         Transactions& transactions);

}  // namespace pgpvac::mvcc
