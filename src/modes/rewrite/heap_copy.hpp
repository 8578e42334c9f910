// The second pass over a heap. Each task builds a range of new pages from the rows that the TID map
// sends there, so the tasks do not depend on each other.
#pragma once

#include <memory>

#include "modes/rewrite/old_files.hpp"

namespace pgpvac::rewrite {

// How many new pages a task writes.
inline constexpr std::uint32_t kPagesPerHeapTask = 64;

struct NewHeap {
  storage::NewPages& main;
  storage::NewPages& free_space;
  storage::NewPages& visibility;
};

// Of PartWork::carried.
std::size_t heap_copy_state_bytes();
std::unique_ptr<workers::StagedWork> make_heap_copier(const cluster::Cluster& cluster,
                                                      const PartWork& work, OldFork& old,
                                                      const NewHeap& forks);

}  // namespace pgpvac::rewrite
