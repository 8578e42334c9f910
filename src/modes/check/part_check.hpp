// What a worker checks in each part of a table, and where it records what it finds.
#pragma once

#include "modes/check/heap_notes.hpp"
#include "modes/check/indexes.hpp"
#include "modes/check/maps.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::check {

struct Task {
  const Table* table;
  const Part* part;       // one of the table's
  const HeapNotes* heap;  // of the table
};

// The three checks must be complete for a table in this order, as each uses what those before it
// have recorded.
class PartCheck {
 public:
  // `lasting` takes the damage that no repair touches, and `mendable` the rest.
  PartCheck(const cluster::Cluster& cluster, const Plan& plan, workers::ProblemLog& lasting,
            workers::ProblemLog& mendable, Extent extent = {})
      : cluster_(cluster), plan_(plan), lasting_(lasting), mendable_(mendable), extent_(extent) {}

  // Reports what the plan already knows, and forgets the counts of an earlier check of the table.
  void begin_table(const Table& table) const;
  // Whether the files show all of the heap's blocks.
  bool knows_end_of(const Table& table) const {
    return table.heap.complete && !cluster_.unreplayed_from;
  }

  // Whether some index of the table is held against its live roots.
  bool needs_live_roots(const Table& table) const;

  // Both return false if the run is stopping.
  bool check_heap_blocks(const Task& task, BlockRange& range, const workers::Pacer& pacer) const;
  bool check_other_blocks(const Task& task, BlockRange& range, const workers::Pacer& pacer);
  // The checks that need a whole fork: an index's links, the maps, and values in the TOAST table.
  void check_whole(const Task& task, const workers::Pacer& pacer) const;

  void end_table(const Table& table) const { plan_.tally(table.heap).finished = true; }

 private:
  void report_lasting(const Part& part, const Damage& damage) const;
  void report_mendable(const Part& part, const Damage& damage, std::uint64_t count = 1) const;
  // `advice` replaces what the flaw and the table call for.
  void report_flaw(const Part& heap, BlockNumber block, const Flaw& flaw,
                   std::string advice = {}) const;

  template <typename Visit>
  bool for_each_page(const Part& part, BlockRange& range, const workers::Pacer& pacer,
                     Visit visit) const;
  void count_dangling(const Task& task, BlockNumber block, const DanglingOnPage& found) const;
  bool compares_with_rows(const Task& task) const;
  void check_every_row_indexed(const Task& task, const workers::Pacer& pacer) const;
  void check_losses_and_map(const Task& task, const MapVisitor& on_map) const;
  void check_toast(const Task& task, const workers::Pacer& pacer) const;

  const cluster::Cluster& cluster_;
  const Plan& plan_;
  workers::ProblemLog& lasting_;
  workers::ProblemLog& mendable_;
  Extent extent_;
  std::optional<DanglingEntries> dangling_;  // a worker keeps it from one claim to the next
};

}  // namespace pgpvac::check
