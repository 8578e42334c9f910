// Building a new heap's pages from the rows that the TID map sends there. Ranges of new pages do
// not depend on each other.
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

class HeapWriter {
 public:
  HeapWriter(const cluster::Cluster& cluster, const PartWork& work, OldFork& old,
             const NewHeap& forks)
      : work_(work),
        map_(work.map),
        old_(old),
        forks_(forks),
        finder_(cluster, work),
        packer_(map_) {}

  // The map must be complete for these new blocks, and for the old ones before `mapped_end`. After
  // the last range it also writes the two maps. Returns the old blocks that no later range reads.
  BlockRange write(BlockRange blocks, BlockNumber mapped_end, bool is_last);

 private:
  BlockNumber source_of(BlockNumber block, BlockNumber mapped_end) const;
  void copy_rows(BlockNumber old_block, PageView page);
  void write_maps(BlockNumber end) const;

  const PartWork& work_;
  const tidset::TidMap& map_;
  OldFork& old_;
  const NewHeap forks_;
  RowFinder finder_;
  heap::PagePacker packer_;

  // The range at hand.
  BlockRange blocks_;
  BlockNumber next_;
  bool is_open_ = false;  // the packer has begun the page `next_`
};

// A second pass over a heap whose map is complete. Its state lies in PartWork::carried.
std::size_t heap_copy_state_bytes();
std::unique_ptr<workers::StagedWork> make_heap_copier(const PartWork& work, OldFork& old,
                                                      HeapWriter& writer);

}  // namespace pgpvac::rewrite
