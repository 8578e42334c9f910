// What the pass over a heap leaves for the checks of its maps and indexes, in shared memory.
#pragma once

#include <algorithm>
#include <span>

#include "modes/check/heap_page.hpp"

namespace pgpvac::check {

// A view, with one element for each block in each span.
struct HeapNotes {
  std::span<BlockNote> notes;  // see block_note
  // On most pages every offset up to some last one is a target. Their sets stay untouched, and so
  // take no memory and no room in the cache.
  std::span<OffsetNumber> leading_targets;
  std::span<OffsetSet> targets;
  bool end_is_certain = false;  // otherwise the heap may have more blocks than were read
  // Empty unless the check looks for rows that an index lacks. On most pages the live roots are
  // the targets, which the block's note then says, and their sets stay untouched too.
  std::span<OffsetSet> live_roots;

  void record(BlockNumber block, const PageFindings& found) const {
    notes[block.value] = found.notes;
    const OffsetNumber last = found.targets.last();
    const bool has_gaps = found.targets.size() != last;
    leading_targets[block.value] = has_gaps ? 0 : last;
    if (has_gaps) targets[block.value] = found.targets;
    if (live_roots.empty()) return;
    if (found.live_roots == found.targets) {
      notes[block.value] |= block_note::kAllTargetsLive;
    } else {
      live_roots[block.value] = found.live_roots;
    }
  }

  // `found` is for the page as a repair has edited it.
  void record_edit(BlockNumber block, const PageFindings& found) const {
    notes[block.value] |= block_note::kEdited;
    leading_targets[block.value] = 0;
    targets[block.value] = found.targets;
  }

  bool is_target(Tid tid) const {
    if (tid.block.value >= notes.size()) return !end_is_certain;
    return tid.offset <= leading_targets[tid.block.value] ||
           targets[tid.block.value].contains(tid.offset);
  }

  bool is_live_root(Tid tid) const {
    if (tid.block.value >= live_roots.size()) return false;
    return has(tid.block, block_note::kAllTargetsLive)
               ? is_target(tid)
               : live_roots[tid.block.value].contains(tid.offset);
  }
  OffsetSet live_roots_of(BlockNumber block) const {
    if (!has(block, block_note::kAllTargetsLive)) return live_roots[block.value];
    const OffsetNumber last = leading_targets[block.value];
    return last != 0 ? OffsetSet::up_to(last) : targets[block.value];
  }

  bool has(BlockNumber block, BlockNote note) const {
    return block.value < notes.size() && (notes[block.value] & note) != 0;
  }
  bool any(BlockNote note) const {
    return std::ranges::any_of(notes, [&](BlockNote block) { return (block & note) != 0; });
  }
};

}  // namespace pgpvac::check
