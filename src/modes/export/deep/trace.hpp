// One version of a row, as something other than its line pointer has kept it.
#pragma once

#include <algorithm>
#include <vector>

#include "format/heap_records.hpp"
#include "modes/export/deep/deep.hpp"

namespace pgpvac::row_export::deep {

// Hint bits, freezing, locks and the row's end all change the header before this point. From here
// on, a tuple stays as it was inserted.
inline Bytes contents_of(Bytes tuple) {
  return tuple.subspan(tuple_field::kHeaderLength);
}

// Whether the two may be one tuple at two times. Freezing keeps xmin. Only a speculative insertion
// that is withdrawn loses it.
inline bool have_same_contents(Bytes one, Bytes other) {
  const Xid one_xmin = TupleHeader::read(one.data()).xmin;
  const Xid other_xmin = TupleHeader::read(other.data()).xmin;
  return (one_xmin == other_xmin || !one_xmin.valid() || !other_xmin.valid()) &&
         std::ranges::equal(contents_of(one), contents_of(other));
}

struct Trace {
  std::vector<std::byte> tuple;  // it passes is_possible_tuple(), and fits into a page
  OffsetNumber offset = 0;       // zero if it is not known
  Origin origin = Origin::page_image;
  Lsn first_seen;  // a page with a later LSN has had the row; zero for one from free space
  // The last transaction that a WAL record shows to end it. That may have aborted.
  Xid ended_by;
  RowChanges::End end = RowChanges::End::deleted;

  TupleHeader header() const { return TupleHeader::read(tuple.data()); }
  Tid ctid() const { return load_tid(&tuple[tuple_field::kCtid]); }
  Bytes values() const {
    return Bytes(tuple).subspan(load<std::uint8_t>(&tuple[tuple_field::kHeaderLength]));
  }

  // The tuple as the only one of `page`, which is overwritten.
  HeapTuple put_into(Page& page) const {
    const std::size_t position = kPageSize - align_up(tuple.size(), kMaxAlign);
    page.set_header(line_pointer_position(2), position, kPageSize);
    page.set_line_pointer(1, LinePointer::make(LineState::normal, position, tuple.size()));
    std::ranges::copy(tuple, page.data() + position);
    return {page.view(), 1};
  }
};

// The tuple behind a line pointer of a page that need not be sound. Empty if there is none.
inline Bytes tuple_at(PageView page, OffsetNumber offset) {
  if (offset == 0 || offset > std::min(page.last_offset(), kMaxHeapOffset)) return {};
  const LinePointer pointer = page.line_pointer(offset);
  if (pointer.state() != LineState::normal || pointer.length() < kMinTupleSize ||
      pointer.position() < align_up(line_pointer_position(2), kMaxAlign) ||
      pointer.position() + pointer.length() > kPageSize)
    return {};
  return page.bytes().subspan(pointer.position(), pointer.length());
}

}  // namespace pgpvac::row_export::deep
