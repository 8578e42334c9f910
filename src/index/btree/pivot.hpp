// Making pivots: the high keys of pages, and the separators on internal pages.
//
// A pivot has kAmReservedBit set. The block number in its header is the downlink, and the offset
// number says how many columns it has. The columns that it lacks count as minus infinity. From
// version 4 on, the heap TID is one more column, which a pivot may carry in its last six bytes.
#pragma once

#include <span>

#include "format/heap_tuple.hpp"
#include "index/btree/entry.hpp"
#include "index/rewriter.hpp"

namespace pgpvac::index::btree {

// The largest entry of any version, and also the largest pivot. BTMaxItemSizeNoHeapTid, nbtree.h
inline constexpr std::size_t kMaxItemSize = 2712;

// How an index orders its entries, as far as that can be known without the operator classes.
struct KeyShape {
  std::span<const ColumnLayout> columns;  // the key columns
  bool has_included_columns = false;
  bool orders_by_heap_tid = true;
  bool has_equal_images = false;  // then every column compares by bytes
  std::span<const Comparison> comparisons;
};

// Steps through the first `columns` values of an entry or a pivot.
ValueCursor values_of(const IndexTuple& tuple, std::size_t columns);

class Pivot {
 public:
  // The first item of an internal page, which has no columns.
  static Pivot minus_infinity(BlockNumber child);
  // A copy of a pivot from a page. Throws Damage if it is too large.
  explicit Pivot(const IndexTuple& pivot);

  // One that separates two neighbouring entries: `left` sorts at or before it, and `right` after
  // it, or at it in an index that does not order by heap TID. Throws Damage if their values do not
  // fit their columns. It is at most 8 bytes larger than the larger of the two keys.
  Pivot(const IndexTuple& left, const IndexTuple& right, const KeyShape& shape);

  Bytes bytes() const { return IndexTuple(bytes_.data()).bytes(); }
  void set_downlink(BlockNumber child);

  // Both are for a pivot of an index that orders by heap TID.
  static std::size_t column_count(const IndexTuple& pivot);
  static std::optional<Tid> heap_tid(const IndexTuple& pivot);

 private:
  Pivot() = default;
  void copy_columns(const IndexTuple& entry, std::size_t count, const KeyShape& shape);
  void append_heap_tid(Tid tid);

  alignas(kMaxAlign) std::array<std::byte, kMaxItemSize + kMaxAlign> bytes_;
};

}  // namespace pgpvac::index::btree
