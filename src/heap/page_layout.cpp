#include "heap/page_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

namespace pgpvac::heap {
namespace {

constexpr std::size_t kPlaces = kPageSize / kMaxAlign;
// For each aligned place in a page, the pointer whose tuple starts there.
using Starts = std::array<OffsetNumber, kPlaces>;

bool has_tuple(PageView page, OffsetNumber offset) {
  return page.line_pointer(offset).state() == LineState::normal;
}

OffsetNumber ctid_offset_at(PageView page, std::size_t position) {
  constexpr std::size_t kCtid = 12;
  return load_tid(page.data() + position + kCtid).offset;
}

// Whether a tuple that no pointer leads to calls itself by that offset.
bool has_abandoned_tuple(PageView page, const Starts& starts, OffsetNumber offset) {
  const std::size_t length = page.line_pointer(offset).length();
  for (std::size_t place = page.upper(); place + length <= kPageSize; place += kMaxAlign) {
    if (starts[place / kMaxAlign] == 0 && ctid_offset_at(page, place) == offset &&
        leads_to_tuple(page, LinePointer::make(LineState::normal, place, length), page.upper()))
      return true;
  }
  return false;
}

// Of two pointers to one tuple. The tuple's ctid names the right one unless it was updated. Then
// the wrong one's own tuple may tell, and otherwise neither is trusted.
OffsetSet wrong_twins(PageView page, const Starts& starts, OffsetNumber one, OffsetNumber other) {
  const OffsetNumber named = ctid_offset_at(page, page.line_pointer(one).position());
  const auto is_right = [&](OffsetNumber offset, OffsetNumber rival) {
    return named == offset || (named != rival && has_abandoned_tuple(page, starts, rival) &&
                               !has_abandoned_tuple(page, starts, offset));
  };
  OffsetSet wrong;
  if (!is_right(one, other)) wrong.insert(one);
  if (!is_right(other, one)) wrong.insert(other);
  return wrong;
}

std::bitset<kPlaces> places_of(LinePointer pointer) {
  return std::bitset<kPlaces>().set() >> (kPlaces - pointer.aligned_length() / kMaxAlign)
                                             << pointer.position() / kMaxAlign;
}

// At `upper`, or where those tuples begin that reach up to it without a gap.
std::size_t start_of_tuples(PageView page, OffsetNumber pointers, std::size_t upper) {
  for (std::size_t before = 0; before != upper;) {
    before = upper;
    for (OffsetNumber offset = 1; offset <= pointers; ++offset) {
      const LinePointer pointer = page.line_pointer(offset);
      if (pointer.position() < upper && pointer.position() + pointer.aligned_length() >= upper &&
          leads_to_tuple(page, pointer, end_of_pointers(pointers)))
        upper = pointer.position();
    }
  }
  return upper;
}

}  // namespace

void verify_bare_pointer(PageView page, OffsetNumber offset) {
  constexpr std::array kNames{"an unused pointer", "", "a redirect", "a dead pointer"};
  const LinePointer pointer = page.line_pointer(offset);
  if (pointer.state() == LineState::normal || pointer.length() == 0) return;
  throw Damage(ProblemCode::line_pointer,
               fmt::format("{} has a length", kNames.at(static_cast<std::size_t>(pointer.state()))),
               offset);
}

OffsetSet find_overlaps(PageView page) {
  Starts starts{};
  const auto start_of = [&](OffsetNumber offset) {
    return page.line_pointer(offset).position() / kMaxAlign;
  };
  for (OffsetNumber offset = page.last_offset(); offset > 0; --offset) {
    if (has_tuple(page, offset)) starts[start_of(offset)] = offset;
  }
  OffsetSet blamed;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    if (!has_tuple(page, offset)) continue;
    if (const OffsetNumber twin = starts[start_of(offset)]; twin != offset)
      blamed = blamed | wrong_twins(page, starts, twin, offset);
    const auto inside = std::span(starts).subspan(
        start_of(offset) + 1, page.line_pointer(offset).aligned_length() / kMaxAlign - 1);
    if (!all_zero(std::as_bytes(inside))) blamed.insert(offset);
  }
  return blamed;
}

Damage overlap_damage() {
  return {ProblemCode::line_pointer, "the tuple shares its bytes with another"};
}

bool leads_to_tuple(PageView page, LinePointer pointer, std::size_t lowest) {
  const std::size_t position = pointer.position();
  return pointer.state() == LineState::normal && position >= lowest && position % kMaxAlign == 0 &&
         position + pointer.length() <= kPageSize &&
         is_possible_tuple(page.bytes().subspan(position, pointer.length()));
}

OffsetNumber count_line_pointers(PageView page, OffsetNumber known) {
  std::bitset<kPlaces> taken;
  std::size_t first_tuple = kPageSize;
  OffsetNumber count = known;
  for (OffsetNumber offset = 1; offset <= kMaxHeapOffset && end_of_pointers(offset) <= first_tuple;
       ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (!leads_to_tuple(page, pointer, end_of_pointers(offset))) continue;
    const std::bitset<kPlaces> places = places_of(pointer);
    if (offset > known && (taken & places).any()) continue;
    taken |= places;
    first_tuple = std::min<std::size_t>(first_tuple, pointer.position());
    count = std::max(count, offset);
  }
  return count;
}

void verify_bounds(PageView page) {
  const OffsetNumber last = page.last_offset();
  if (const std::size_t start = start_of_tuples(page, last, page.upper()); start != page.upper()) {
    throw Damage(ProblemCode::page_header,
                 fmt::format("the header has the tuples start at {}, but they start at {}",
                             page.upper(), start));
  }
  const OffsetNumber count = count_line_pointers(page, last);
  // What lies between the pointers and the tuples is stale, and may look like anything by chance.
  // A tuple in the tuple area that no other pointer leads to is no such chance.
  if (count != last && page.line_pointer(count).position() >= page.upper() &&
      end_of_pointers(count) <= page.upper()) {
    throw Damage(
        ProblemCode::page_header,
        fmt::format("the header counts {} line pointers, but the page has {}", last, count));
  }
}

}  // namespace pgpvac::heap
