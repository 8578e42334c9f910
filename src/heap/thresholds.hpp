// When a vacuum spares itself some work. The limits are the server's, in vacuumlazy.c. A vacuum
// acts on them, and an estimate foresees that.
#pragma once

#include <algorithm>
#include <cstdint>

#include "format/types.hpp"

namespace pgpvac::heap {

// A shorter run of pages that the visibility map marks is read all the same: it costs little, and
// skipping it could keep relfrozenxid from moving.
inline constexpr std::uint32_t kShortestSkip = 32;  // SKIP_PAGES_THRESHOLD

// Cleaning every index is not worth it while fewer than one heap page in this many has dead items.
inline constexpr unsigned kPagesPerBypassedPage = 50;  // BYPASS_THRESHOLD_PAGES

// Where a table ends afterwards, if its pages from `first_empty` on are empty. A short tail is not
// worth cancelling queries on standbys (REL_TRUNCATE_MINIMUM and REL_TRUNCATE_FRACTION).
inline BlockNumber end_after_truncation(BlockNumber end, BlockNumber first_empty) {
  return end - first_empty >= std::min(1000U, end.value / 16) ? first_empty : end;
}

}  // namespace pgpvac::heap
