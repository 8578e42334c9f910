// What became of a row version, by its hint bits, the commit log and the WAL.
#pragma once

#include "modes/export/deep/trace.hpp"
#include "modes/export/deep/wal_index.hpp"
#include "mvcc/transactions.hpp"

namespace pgpvac::row_export::deep {

struct Death {
  Fate fate = Fate::unknown;  // if so, nothing here says that the row is dead at all
  Xid deleter;
};

class Fates {
 public:
  Fates(mvcc::Transactions& transactions, const WalIndex& wal)
      : transactions_(transactions), wal_(wal) {}

  Death of(const Trace& trace, BlockNumber block) const;

 private:
  XidStatus status_of(Xid xid) const;
  Xid committed_xmax(TupleHeader header) const;

  mvcc::Transactions& transactions_;
  const WalIndex& wal_;
};

}  // namespace pgpvac::row_export::deep
