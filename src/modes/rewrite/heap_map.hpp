// The first pass over a heap. It finds the rows that stay, and gives each its new place from their
// sizes alone. The result is the TID map and the heap's Outcome.
#pragma once

#include <memory>

#include "modes/rewrite/heap_copy.hpp"

namespace pgpvac::rewrite {

// With a `writer`, each task goes on to write the new pages that it has completed, while their rows
// are still in the CPU's cache. That is only for a Part that keeps_no_old_versions.
std::unique_ptr<workers::StagedWork> make_heap_mapper(const cluster::Cluster& cluster,
                                                      const PartWork& work, OldFork& old,
                                                      HeapWriter* writer);

// For a heap that is mapped: fills its PartWork::dropped_values, in any order. All workers may call
// it at once.
void list_dropped_values(const cluster::Cluster& cluster, const PartWork& work, OldFork& old);

}  // namespace pgpvac::rewrite
