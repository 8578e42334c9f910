// What has become of a tuple, decided as the server decides it: hints first, then the logs.
#pragma once

#include "format/heap_tuple.hpp"

namespace pgpvac::mvcc {

class Transactions;

enum class Fate : std::uint8_t {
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
  Fate fate = Fate::live;
  TupleStamp hinted;  // the stamp, with the hint bits that were learnt
  // Who deleted or updated it, if that is committed or prepared.
  Xid updater;
  // A prepared transaction is xmax, or one of its members.
  bool xmax_open = false;
  // Of a multixact that is open.
  Xid oldest_member;

  bool removable() const { return fate == Fate::dead || fate == Fate::aborted; }
  // To a transaction that starts now.
  bool visible() const { return fate == Fate::live || fate == Fate::deleting; }
};

// `xvac` matters only if the stamp says that the tuple was moved. Throws Damage, without a place.
Verdict judge(TupleStamp stamp, Xid xvac, const Cutoffs& cutoffs, Transactions& transactions);

}  // namespace pgpvac::mvcc
