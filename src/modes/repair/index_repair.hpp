// Removing an index's dangling entries, and those of discarded rows.
#pragma once

#include "modes/repair/workbench.hpp"

namespace pgpvac::repair {

struct IndexResult {
  std::uint64_t entries_removed = 0;
  std::uint64_t pages_written = 0;
};

// An index with lasting damage is only read. Emptied pages stay linked, for the next vacuum.
IndexResult repair_index(const Workbench& bench, const check::Part& index,
                         const check::HeapNotes& heap, TidsByBlock doomed,
                         std::uint64_t memory_bytes);
// For a table whose file may yet be restored: reports the dangling entries, and leaves them.
void report_dangling(const Workbench& bench, const check::Part& index,
                     const check::HeapNotes& heap);

}  // namespace pgpvac::repair
