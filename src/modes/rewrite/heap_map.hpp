// The first pass over a heap. It finds the rows that stay, and gives each its new place from their
// sizes alone. The result is the TID map and the heap's Outcome.
#pragma once

#include <memory>

#include "modes/rewrite/old_files.hpp"

namespace pgpvac::rewrite {

std::unique_ptr<workers::StagedWork> make_heap_mapper(const cluster::Cluster& cluster,
                                                      const PartWork& work, OldFork& old);

// For a heap that is mapped: fills its PartWork::dropped_values, in any order. All workers may call
// it at once.
void list_dropped_values(const cluster::Cluster& cluster, const PartWork& work, OldFork& old);

}  // namespace pgpvac::rewrite
