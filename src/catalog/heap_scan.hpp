// Reading a small table's tuples in the calling process, as the catalogs are read.
#pragma once

#include <functional>

#include "base/problem.hpp"
#include "datadir/data_directory.hpp"
#include "format/heap_tuple.hpp"
#include "mvcc/transactions.hpp"
#include "mvcc/visibility.hpp"

namespace pgpvac::catalog {

// Told of each piece of damage, with its block, where a scan should carry on past it.
using DamageHandler = std::function<void(const Damage&)>;

// Where catalogs are read from.
struct Source {
  const datadir::DataDirectory& directory;
  mvcc::Transactions& transactions;
  // If empty, the first damage is thrown instead.
  DamageHandler on_damage;
};

// Visits the pages that are in use and verified. A Damage that `visit` throws counts as the page's.
void scan_pages(const Source& source, RelFileLocator table,
                const std::function<void(BlockNumber, PageView)>& visit);

using TupleVisitor = std::function<void(Tid, const HeapTuple&, const mvcc::Verdict&)>;

// What a tuple is whose transaction the commit log has lost. The server reads a TOAST chunk without
// asking the log.
enum class Undecided { damaged, live };

// Visits every tuple, whatever its fate. All committed deletions count as dead.
void scan_tuples(const Source& source, RelFileLocator table, const TupleVisitor& visit,
                 Undecided undecided = Undecided::damaged);

// Visits the tuples that a new transaction would see.
void scan_rows(const Source& source, RelFileLocator table,
               const std::function<void(const HeapTuple&)>& visit);

}  // namespace pgpvac::catalog
