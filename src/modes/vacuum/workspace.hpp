// What the workers on one table share. All workers together have one for large tables, and each
// has its own for small ones.
#pragma once

#include "index/access_method.hpp"
#include "tidset/tid_set.hpp"
#include "workers/chunk_cursor.hpp"
#include "workers/shared.hpp"
#include "workers/sync.hpp"

namespace pgpvac::vacuum {

// One byte for each heap block. The two low bits are the visibility map's.
namespace block_flag {
inline constexpr std::uint8_t kWanted = 0x04;    // the scan is to read it
inline constexpr std::uint8_t kDeferred = 0x08;  // its dead TIDs are in the tree
inline constexpr std::uint8_t kFinished = 0x10;
// Without kFinished, the page is all zero, and nobody has asked yet whether it was lost.
inline constexpr std::uint8_t kEmpty = 0x20;
inline constexpr std::uint8_t kHadDead = 0x40;
inline constexpr std::uint8_t kWasFrozen = 0x80;
}  // namespace block_flag

struct Workspace {
  // Decisions are taken inside a barrier, by one worker, so that all act alike.
  struct State {
    workers::Barrier barrier;
    workers::Mutex tally;
    alignas(64) workers::ChunkCursor heap_cursor;
    alignas(64) workers::ChunkCursor pass_cursor;

    alignas(64) std::atomic<bool> tree_full;
    std::atomic<bool> left_early;  // some worker has left the current pass with work undone
    std::atomic<bool> keep_dead;

    bool stopped;
    bool scan_complete;
    bool scans_eagerly;
    bool sweeps;
    bool reaps;
    bool frees_pointers;
    std::int64_t phase_start;  // on the steady clock
  };

  Workspace(unsigned team_size, MutableBytes tree_memory, std::size_t most_heap_blocks,
            std::size_t most_index_blocks)
      : size(team_size),
        tree(tree_memory),
        block_flags(most_heap_blocks),
        free_space(most_heap_blocks),
        index_pages(most_index_blocks) {}

  unsigned size;
  workers::Shared<State> state;
  tidset::TidSet tree;
  workers::SharedArray<std::uint8_t> block_flags;
  workers::SharedArray<std::uint8_t> free_space;
  workers::SharedArray<index::PageState> index_pages;
};

}  // namespace pgpvac::vacuum
