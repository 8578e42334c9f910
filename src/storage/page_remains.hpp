// Taking the tuples that are still whole from a damaged heap page.
#pragma once

#include <optional>
#include <span>

#include "base/problem.hpp"
#include "format/offset_set.hpp"

namespace pgpvac::storage {

// Bit n stands for the n-th 512 bytes of a page.
using SectorSet = std::uint16_t;
inline constexpr std::size_t kSectorSize = 512;
inline constexpr SectorSet kAllSectors = UINT16_MAX;

// How a page's tuples have fared.
struct PageRemains {
  OffsetSet bad_headers;  // kept, although their headers are impossible
  OffsetSet carved;       // found without a line pointer, so they may be stale copies
  unsigned kept = 0;      // with those two kinds
  unsigned lost = 0;      // that a line pointer still tells of
  std::optional<Damage> first_damage;
};

// Whether each line pointer of a verified heap page leads to a possible tuple of its own.
bool has_whole_tuples(PageView page);

// Makes `into` a page on which a HeapTuple can be made for every normal line pointer, from a page
// with any contents. With the table's `columns`, which tell where a tuple ends, it also searches
// for tuples whose line pointers are gone.
PageRemains gather_remains(PageView page, BlockNumber block, SectorSet unreadable,
                           std::span<const ColumnLayout> columns, Page& into);

}  // namespace pgpvac::storage
