#include "modes/repair/page_header.hpp"

#include <algorithm>
#include <cstring>

#include "heap/page_layout.hpp"

namespace pgpvac::repair {
namespace {

using heap::end_of_pointers;

// The last pointers may be redirects or dead ones, which lead to no tuple that would confirm them.
OffsetNumber with_bare_pointers(PageView page, OffsetNumber count, std::size_t upper) {
  OffsetNumber last = count;
  for (OffsetNumber offset = count + 1;
       offset <= kMaxHeapOffset && end_of_pointers(offset) <= upper; ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.bits == 0) continue;
    const OffsetNumber most = pointer.state() == LineState::redirect ? count : 0;
    if (pointer.length() != 0 || pointer.state() == LineState::normal || pointer.position() > most)
      break;
    last = offset;
  }
  return last;
}

}  // namespace

Rebuilt rebuild_header(Page& page) {
  const PageView old = page.view();
  const bool lower_is_possible =
      old.lower() == end_of_pointers(old.last_offset()) && old.last_offset() <= kMaxHeapOffset;
  OffsetNumber count = heap::count_line_pointers(old, lower_is_possible ? old.last_offset() : 0);
  if (count == 0) return Rebuilt::nothing;
  std::size_t upper = kPageSize;
  std::size_t tuple_bytes = 0;
  for (OffsetNumber offset = 1; offset <= count; ++offset) {
    const LinePointer pointer = old.line_pointer(offset);
    if (!heap::leads_to_tuple(old, pointer, end_of_pointers(count))) continue;
    upper = std::min<std::size_t>(upper, pointer.position());
    tuple_bytes += pointer.aligned_length();
  }
  const bool keeps_lower = lower_is_possible && old.last_offset() >= count && old.lower() <= upper;
  count = keeps_lower ? old.last_offset() : with_bare_pointers(old, count, upper);

  Page header;
  header.initialise(0);
  header.set_lsn(old.lsn());
  header.set_lower(end_of_pointers(count));
  header.set_upper(upper);
  std::memcpy(page.data(), header.data(), kPageHeaderSize);
  return tuple_bytes == kPageSize - upper ? Rebuilt::whole : Rebuilt::partly;
}

}  // namespace pgpvac::repair
