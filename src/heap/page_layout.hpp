// Whether a heap page's line pointers and its header agree on where the tuples are. Compacting a
// page on which they do not would wipe tuples that no pointer leads to, and copy others twice.
#pragma once

#include "base/problem.hpp"
#include "format/offset_set.hpp"

namespace pgpvac::heap {

constexpr std::size_t end_of_pointers(std::size_t count) {
  return kPageHeaderSize + count * sizeof(LinePointer);
}

// Damage if a pointer without a tuple has a length. Most likely it had a tuple.
void verify_bare_pointer(PageView page, OffsetNumber offset);

// The pointers that are to blame where tuples share bytes. Each tuple lies inside the tuple area.
OffsetSet find_overlaps(PageView page);
Damage overlap_damage();

// The unused pointers that a tuple calls its own, although no pointer leads to it. The server packs
// a page whenever it frees a tuple, so these were zeroed. The page has no overlaps.
OffsetSet find_abandoned(PageView page);
Damage abandoned_damage();
// Zeroes the tuple area's bytes that no pointer leads to, on a page without overlaps.
void wipe_gaps(Page& page);

// Whether that pointer leads to a possible tuple header past `lowest`. Neither has to lie where the
// page's header says that pointers and tuples are.
bool leads_to_tuple(PageView page, LinePointer pointer, std::size_t lowest);
// The last line pointer that leads to a tuple which no earlier one has, or zero. It looks at the
// first `known` words after the page's header, and at as many more as seem to be pointers.
OffsetNumber count_line_pointers(PageView page, OffsetNumber known);
// Damage if there are pointers to tuples past pd_lower, or tuples before pd_upper.
void verify_bounds(PageView page);

}  // namespace pgpvac::heap
