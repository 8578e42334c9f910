// Packing the rows that stay into the pages of a new file, in their old order.
//
// A row here is all that shares one index entry: a single tuple, or what is left of a HOT chain.
// Its first remaining version becomes its root, and the others stay heap-only tuples on the same
// page. The server's counterpart is rewriteheap.c, which gives each version an index entry.
#pragma once

#include <functional>

#include "base/problem.hpp"
#include "heap/page_plan.hpp"
#include "heap/table_columns.hpp"
#include "tidset/tid_map.hpp"

namespace pgpvac::heap {

// What a page has for its tuples and their line pointers.
inline constexpr std::size_t kTupleRoom = kPageSize - kPageHeaderSize;

// How much of that may be filled.
constexpr std::size_t room_under(unsigned fillfactor) {
  return kTupleRoom - kPageSize * (100 - fillfactor) / 100;
}

// For a page whose rows are not those that the TID map was made from.
Damage changed_page_damage();

// Rows that follow each other, and each take the same room with their line pointers.
struct RowRun {
  std::uint16_t room;
  std::uint16_t count;
};

struct ToastUse {
  ToastPointer pointer;
  bool is_dropped;  // its column
  bool is_visible;  // its tuple
};

// The rows that stay on one old page. The page and its plan must outlive it.
class StayingRows {
 public:
  StayingRows(PageView page, const PagePlan& plan, const TableColumns& columns);

  // The line pointers that their index entries lead to.
  const OffsetSet& roots() const { return roots_; }
  // Whether every transaction sees them all, and none has an XID or a multixact left.
  bool all_frozen() const { return plan_.all_visible && plan_.unfrozen_when_written.none(); }

  // Whether PagePacker::take_plain() can copy them, which needs no plan.
  bool is_plain() const;

  // Appends the room that `roots` take on their new pages. Throws Damage.
  void measure(const OffsetSet& roots, std::vector<RowRun>& runs) const;
  // It also throws Damage for any version whose values do not fit it. The server reads past a tuple
  // whose line pointer is too short, so a copy of it would lose bytes that are still in use.
  void for_each_toast_pointer(const std::function<void(const ToastUse&)>& visit) const;

 private:
  friend class PagePacker;

  // Whether each row is the one tuple at its root, and keeps its size.
  bool has_single_versions() const;
  OffsetNumber first_version(OffsetNumber root) const;
  // Zero at the chain's end.
  OffsetNumber next_version(OffsetNumber offset) const;
  // It may lie in `stripped`.
  Bytes new_bytes(OffsetNumber offset, TableColumns::Stripped& stripped) const;

  PageView page_;
  const PagePlan& plan_;
  const TableColumns& columns_;
  OffsetSet roots_;
};

// Builds one new page after the other.
class PagePacker {
 public:
  explicit PagePacker(const tidset::TidMap& map) : map_(map) {}

  void start(Page& page, BlockNumber block);
  // Moves rows from the front of `roots` to the page, until that has all that the map gives it.
  // Throws Damage if they do not fit, which means that the old page has changed.
  void take(const StayingRows& rows, BlockNumber old_block, OffsetSet& roots);
  void take_plain(PageView page, OffsetSet& roots);
  bool is_full() const { return roots_ == most_roots_; }
  void finish();

 private:
  void take_chain(const StayingRows& rows, BlockNumber old_block, OffsetNumber root);
  Tid new_link(const HeapTuple& tuple, Tid old_place, Tid place) const;

  const tidset::TidMap& map_;
  Page* page_ = nullptr;
  BlockNumber block_;
  OffsetNumber most_roots_ = 0;
  OffsetNumber roots_ = 0;
  OffsetNumber last_offset_ = 0;  // the heap-only tuples come after all roots
  std::size_t upper_ = 0;
  Unfrozen updaters_;
  std::array<LinePointer, kMaxHeapOffset + 1> pointers_;
  TableColumns::Stripped stripped_;
};

}  // namespace pgpvac::heap
