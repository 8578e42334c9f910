// Tuples in a page's free space. Pruning moves the remaining tuples to the page's end and wipes
// nothing, so the free space keeps some dead tuples, old copies of the moved ones, and pieces of
// both. No checksum covers a single tuple, so the tests are strict: a wrong row is worse than none.
#pragma once

#include "modes/export/deep/trace.hpp"

namespace pgpvac::row_export::deep {

// What a tuple of the table can look like.
struct TupleShape {
  std::span<const ColumnLayout> columns;
  std::optional<Xid> next_xid;  // if it is known
};

// The whole tuples between pd_lower and pd_upper, copies included, in the order of their positions.
// Their offsets are not set.
std::vector<Trace> carve(PageView page, BlockNumber block, const TupleShape& shape);

}  // namespace pgpvac::row_export::deep
