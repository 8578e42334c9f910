// Checks that a heap page's line pointers and its header agree on where the tuples are. If they do
// not, compacting the page would wipe the tuples that no pointer leads to, and copy others twice.
#pragma once

#include "base/problem.hpp"
#include "format/offset_set.hpp"

namespace pgpvac::heap {

constexpr std::size_t end_of_pointers(std::size_t count) {
  return kPageHeaderSize + count * sizeof(LinePointer);
}

// Throws Damage if a line pointer that is not LP_NORMAL has a length. The server zeroes the length
// when it removes a tuple, so most likely the pointer's state is damaged and its tuple is still
// there.
void verify_bare_pointer(PageView page, OffsetNumber offset);

// Where tuples overlap, returns the line pointers that are most likely wrong. The caller has
// checked that each tuple lies inside the tuple area.
OffsetSet find_overlaps(PageView page);
Damage overlap_damage();

// The LP_UNUSED pointers whose tuple is still on the page: no pointer leads to it, and its t_ctid
// names that offset. The server compacts a page whenever it frees a tuple, so such a pointer was
// zeroed by damage. The page must have no overlaps.
OffsetSet find_abandoned(PageView page);
Damage abandoned_damage();
// Zeroes the tuple area's bytes that no pointer leads to, on a page without overlaps.
void wipe_gaps(Page& page);

// Whether the pointer leads to a plausible tuple header at or after the byte `lowest`. It ignores
// pd_lower and pd_upper, so it also works where those are damaged.
bool leads_to_tuple(PageView page, LinePointer pointer, std::size_t lowest);
// Counts the line pointers without trusting pd_lower. Returns the last offset that leads to a tuple
// which no earlier pointer leads to, or zero. It examines the first `known` pointers, and then as
// many more words as look like pointers.
OffsetNumber count_line_pointers(PageView page, OffsetNumber known);
// Throws Damage if there are line pointers past pd_lower that lead to tuples, or tuples before
// pd_upper.
void verify_bounds(PageView page);

}  // namespace pgpvac::heap
