// Mending one table's heap and its visibility map.
#pragma once

#include "modes/check/lost_pages.hpp"
#include "modes/check/maps.hpp"
#include "modes/repair/page_mender.hpp"
#include "modes/repair/workbench.hpp"

namespace pgpvac::repair {

struct HeapResult {
  TidsByBlock killed;
  heap::Unfrozen oldest;
  std::vector<workers::Finding> losses;
  std::uint64_t pages_written = 0;
  bool damage_left = false;
  bool lost_pages_left = false;  // a restore may bring them back, and then needs their entries
};

// `toast_changed` says that the TOAST table has lost chunks since `notes` were taken. The notes
// are brought up to date. A stop is heeded only before the first write; the result is then empty.
std::optional<HeapResult> repair_heap(const Workbench& bench, const check::Table& table,
                                      const check::HeapNotes& notes, Vetoes vetoes,
                                      bool toast_changed);

// Writes the pages that a check of `map` hands out.
check::MapVisitor map_mender(const Workbench& bench, const check::Part& map,
                             const check::Part& reported_as);

}  // namespace pgpvac::repair
