// The phases of one table's vacuum, and the rule that leads from each to the next.
//
//   [eager_scan] -> scan -> choose_indexes -> sweep_indexes -> finish_indexes -> [unlink_leaves]
//                    ^                                                                 |
//                    +------- the tree was full ------- reap <- restructure_indexes <--+
//                                                        |
//                                                     finished
//
// The rule protects one invariant: a dead line pointer is freed only after every index has lost its
// entries for it. Whenever that is in doubt, the table keeps its dead pointers for a later vacuum.
#pragma once

#include <cstdint>

namespace pgpvac::vacuum {

enum class Phase : std::uint8_t {
  eager_scan,      // freezes some all-visible pages that the scan would skip
  scan,            // finishes the pages without dead items, and puts the others' TIDs in the tree
  choose_indexes,  // one worker verifies what each index is, and decides whether to sweep it
  sweep_indexes,   // removes the tree's TIDs from the indexes, page by page
  finish_indexes,  // removes the TIDs that no sweep can, and checks each index's links
  unlink_leaves,   // unlinks the empty leaves that lie between others of the same parent
  restructure_indexes,  // unlinks all other empty pages, and writes each index's free space map
  reap,                 // finishes the heap pages that are in the tree
  finished,
  stopped,  // with work left
};

// How the workers left a phase. Where they differ, the later value counts.
enum class PassEnd : std::uint8_t {
  completed,
  tree_full,
  interrupted,  // by a request to stop, by the time budget or, in a sweep, by the failsafe
};

struct TableState {
  Phase phase = Phase::scan;
  bool scan_complete = false;  // the latest scan reached the table's end
  bool keeps_dead = false;     // once it is set, it stays set
  // No further round is certain, so this one checks the indexes' links and unlinks their empty
  // pages.
  bool may_be_last_round = false;

  bool is_over() const { return phase == Phase::finished || phase == Phase::stopped; }
  friend bool operator==(const TableState&, const TableState&) = default;
};

// What is known when a phase ends.
struct PhaseOutcome {
  PassEnd end = PassEnd::completed;
  bool has_dead = false;     // the tree holds TIDs
  bool few_dead = false;     // and so few that they are not worth a pass over the indexes
  bool met_damage = false;   // of a kind that makes freeing pointers unsafe
  bool chose_index = false;  // choose_indexes found an index to sweep
  bool failsafe = false;
  bool stopping = false;
  bool many_empty_leaves = false;  // finish_indexes found enough to share them among the workers
  bool lacks_time = false;         // for a pass over the indexes
};

// `state` is not over yet.
TableState next_state(TableState state, const PhaseOutcome& outcome);

}  // namespace pgpvac::vacuum
