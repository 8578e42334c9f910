// Finding the rows that a btree has no entry for, as amcheck's heapallindexed does. That compares
// keys too. This compares only TIDs, and so needs no operator class.
//
// An entry leads to the root of a HOT chain. It must exist if a transaction that starts now would
// see some version in that chain, and such a root is called live here. Nothing is asked of other
// rows: an index that was built later lacks those that were dead by then, an insertion that did not
// commit may have stopped before it reached the index, and scans kill the entries of dead rows.
//
// The pass over the heap adds up a hash of each live root, and the pass over an index a hash of
// each entry that leads to one. If the sums agree, no entry is missing. Only an index whose sum
// differs is read again, to find the rows.
#pragma once

#include "modes/check/heap_notes.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::check {

// Whether the index is held against the live roots of its table, if the check was asked for that.
bool must_index_every_row(const cluster::Cluster& cluster, const Table& table, const Part& index);

std::uint64_t hash_sum(BlockNumber block, const OffsetSet& live_roots);
// `entries` are those of the btree page `page`.
std::uint64_t hash_sum(const HeapNotes& heap, PageView page, std::span<const index::Entry> entries);

struct UnindexedRows {
  Damage damage;  // at the first of them, in the heap
  std::uint64_t count;
};

// For an index that has no other damage. Nothing if it lacks no row, or if the run is stopping. It
// takes four bytes for each block of the heap.
std::optional<UnindexedRows> find_unindexed_rows(const cluster::Cluster& cluster, const Part& index,
                                                 const HeapNotes& heap,
                                                 const workers::Pacer& pacer);

// After a check: says which indexes were left out, and why.
std::optional<std::string> note_on_uncompared_indexes(const cluster::Cluster& cluster,
                                                      const Plan& plan);

}  // namespace pgpvac::check
