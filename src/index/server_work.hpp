// What the server's VACUUM would still do to an index, because that takes the operator class.
// Both functions throw Damage for an index that is not of their method.
#pragma once

#include "index/context.hpp"

namespace pgpvac::index {

// Whether a BRIN index lacks the summary of a range that lies wholly before `heap_end`.
bool lacks_summaries(PageSource& brin_pages, BlockNumber heap_end);

// Whether rows wait in a GIN index's pending list.
bool has_pending_rows(PageSource& gin_pages);

}  // namespace pgpvac::index
