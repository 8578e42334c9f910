#include "heap/page_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "format/heap_tuple.hpp"

namespace pgpvac::heap {
namespace {

constexpr std::size_t kPlaces = kPageSize / kMaxAlign;
// For each aligned place in a page, the pointer whose tuple starts there.
using Starts = std::array<OffsetNumber, kPlaces>;

bool has_tuple(PageView page, OffsetNumber offset) {
  return page.line_pointer(offset).state() == LineState::normal;
}

OffsetNumber ctid_offset_at(PageView page, std::size_t position) {
  return load_tid(page.data() + position + tuple_field::kCtid).offset;
}

// Whether the page holds a tuple that no line pointer leads to, and whose t_ctid names `offset`.
bool has_abandoned_tuple(PageView page, const Starts& starts, OffsetNumber offset) {
  const std::size_t length = page.line_pointer(offset).length();
  for (std::size_t place = page.upper(); place + length <= kPageSize; place += kMaxAlign) {
    if (starts[place / kMaxAlign] == 0 && ctid_offset_at(page, place) == offset &&
        leads_to_tuple(page, LinePointer::make(LineState::normal, place, length), page.upper()))
      return true;
  }
  return false;
}

// Calls visit(first, end) for each stretch of the tuple area that no pointer leads into.
template <typename Visit>
void for_each_gap(PageView page, Visit visit) {
  std::array<std::uint16_t, kPlaces> lengths{};
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (has_tuple(page, offset))
      lengths[pointer.position() / kMaxAlign] =
          static_cast<std::uint16_t>(pointer.aligned_length());
  }
  for (std::size_t first = page.upper(); first < kPageSize;) {
    std::size_t end = first;
    while (end < kPageSize && lengths[end / kMaxAlign] == 0) end += kMaxAlign;
    if (end > first) visit(first, end);
    first = end < kPageSize ? end + lengths[end / kMaxAlign] : end;
  }
}

// Whether this pointer's tuple touches the tuple of the previous or the next LP_NORMAL pointer.
// Most tuples lie in the order of their pointers, so that suggests the pointer is right.
bool adjoins_neighbour(PageView page, OffsetNumber offset) {
  const auto adjoin = [&](int earlier, int later) {
    const LinePointer below = page.line_pointer(static_cast<OffsetNumber>(later));
    return below.position() + below.aligned_length() ==
           page.line_pointer(static_cast<OffsetNumber>(earlier)).position();
  };
  const auto nearest = [&](int step) {
    int other = offset + step;
    for (; other >= 1 && other <= page.last_offset(); other += step) {
      if (has_tuple(page, static_cast<OffsetNumber>(other))) return other;
    }
    return 0;
  };
  return (nearest(-1) != 0 && adjoin(nearest(-1), offset)) ||
         (nearest(1) != 0 && adjoin(offset, nearest(1)));
}

// Two line pointers lead to the same tuple; returns the wrong one. The evidence, strongest first:
// 1. The tuple's t_ctid names the right pointer, unless the tuple was updated.
// 2. The wrong pointer's real tuple may still be on the page, with no pointer leading to it.
// 3. The right pointer's tuple usually touches that of a neighbouring pointer.
// If the evidence is equal, both pointers are returned.
OffsetSet wrong_twins(PageView page, const Starts& starts, OffsetNumber one, OffsetNumber other) {
  const OffsetNumber named = ctid_offset_at(page, page.line_pointer(one).position());
  const auto credit = [&](OffsetNumber offset) {
    return std::array{named == offset, !has_abandoned_tuple(page, starts, offset),
                      adjoins_neighbour(page, offset)};
  };
  OffsetSet wrong;
  if (credit(one) <= credit(other)) wrong.insert(one);
  if (credit(other) <= credit(one)) wrong.insert(other);
  return wrong;
}

// Throws Damage if pd_upper is too high. The free space before it can hold stale copies of tuples,
// so a single pointer into it is more likely wrong than pd_upper is. We blame pd_upper only if two
// pointers lead there, or if the one tuple reaches up to pd_upper.
void verify_upper(PageView page) {
  unsigned witnesses = 0;
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.position() >= page.upper() || !leads_to_tuple(page, pointer, page.lower()))
      continue;
    if (++witnesses < 2 && pointer.position() + pointer.aligned_length() < page.upper()) continue;
    throw Damage(ProblemCode::page_header,
                 fmt::format("the header has the tuples start at {}, but there is one at {}",
                             page.upper(), pointer.position()));
  }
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

OffsetSet find_abandoned(PageView page) {
  OffsetSet abandoned;
  for_each_gap(page, [&](std::size_t first, std::size_t end) {
    for (std::size_t place = first; place < end; place += kMaxAlign) {
      if (!is_possible_tuple(page.bytes().subspan(place, end - place))) continue;
      const OffsetNumber own = ctid_offset_at(page, place);
      if (own >= 1 && own <= page.last_offset() &&
          page.line_pointer(own).state() == LineState::unused)
        abandoned.insert(own);
    }
  });
  return abandoned;
}

Damage abandoned_damage() {
  return {ProblemCode::line_pointer, "the pointer is unused, but its tuple is still on the page"};
}

void wipe_gaps(Page& page) {
  for_each_gap(page.view(), [&](std::size_t first, std::size_t end) {
    std::fill(page.data() + first, page.data() + end, std::byte{0});
  });
}

bool leads_to_tuple(PageView page, LinePointer pointer, std::size_t lowest) {
  const std::size_t position = pointer.position();
  return pointer.state() == LineState::normal && position >= lowest && position % kMaxAlign == 0 &&
         position + pointer.length() <= kPageSize &&
         is_possible_tuple(page.bytes().subspan(position, pointer.length()));
}

// The free space after the line pointers holds stale bytes, and a word of it may by chance lead to
// an old copy of a tuple. So counting stops once several words in a row do not look like pointers.
OffsetNumber count_line_pointers(PageView page, OffsetNumber known) {
  constexpr unsigned kMostOddInARow = 2;
  std::bitset<kPlaces> taken;
  std::size_t first_tuple = kPageSize;
  OffsetNumber count = 0;
  unsigned odd = 0;
  for (OffsetNumber offset = 1; offset <= kMaxHeapOffset && end_of_pointers(offset) <= first_tuple;
       ++offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (!leads_to_tuple(page, pointer, end_of_pointers(offset))) {
      if (pointer.length() != 0 && offset > known && ++odd > kMostOddInARow) break;
      continue;
    }
    if (taken[pointer.position() / kMaxAlign]) continue;
    taken.set(pointer.position() / kMaxAlign);
    first_tuple = std::min<std::size_t>(first_tuple, pointer.position());
    count = offset;
    odd = 0;
  }
  return count;
}

void verify_bounds(PageView page) {
  verify_upper(page);
  if (const OffsetNumber count = count_line_pointers(page, page.last_offset());
      count > page.last_offset()) {
    throw Damage(ProblemCode::page_header,
                 fmt::format("the header counts {} line pointers, but the page has {}",
                             page.last_offset(), count));
  }
}

}  // namespace pgpvac::heap
