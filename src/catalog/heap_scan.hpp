// Reading a small table's tuples in the calling process, as the catalogs are read.
#pragma once

#include <functional>

#include "base/problem.hpp"
#include "datadir/data_directory.hpp"
#include "format/heap_tuple.hpp"
#include "mvcc/transactions.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::catalog {

// Receives each piece of damage, with its block. The scan then continues with the next tuple or
// page.
using DamageHandler = std::function<void(const Damage&)>;

using TupleVisitor = std::function<void(Tid, const HeapTuple&, const mvcc::Verdict&)>;

// Where catalogs are read from.
struct Source {
  const datadir::DataDirectory& directory;
  mvcc::Transactions& transactions;
  // If empty, the first damage is thrown instead.
  DamageHandler on_damage;
  // If set, it does the work of scan_tuples(). An export puts a reader here that goes on without
  // the commit log, and takes tuples from damaged pages.
  std::function<void(RelFileLocator, const TupleVisitor&, const DamageHandler&)> forgiving_scan;
};

// Visits each initialised page after verifying it. A Damage that `visit` throws is reported as
// damage to that page.
void scan_pages(const Source& source, RelFileLocator table,
                const std::function<void(BlockNumber, PageView)>& visit);

// How to treat a tuple whose transaction's status is missing from the commit log. A TOAST chunk
// counts as live, because the server reads chunks without consulting the log.
enum class Undecided { damaged, live };

// Visits every tuple, visible or not. A tuple whose deletion committed counts as dead, even if a
// slot or a prepared transaction still holds the horizon back.
void scan_tuples(const Source& source, RelFileLocator table, const TupleVisitor& visit,
                 Undecided undecided = Undecided::damaged);

// Visits the tuples that a new transaction would see.
void scan_rows(const Source& source, RelFileLocator table,
               const std::function<void(const HeapTuple&)>& visit);

}  // namespace pgpvac::catalog
