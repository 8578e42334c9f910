#include "heap/page_columns.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "base/vectorised.hpp"
#include "heap/page_layout.hpp"

namespace pgpvac::heap {
namespace {

constexpr std::size_t kVectorBytes = 32;

struct Pointers {
  Column<std::uint8_t> states;
  bool all_normal;
  bool has_bad_pointer;
  std::uint32_t tuple_bytes;
  std::uint32_t weighted_bytes;  // the sum of each tuple's size times its midpoint
  std::uint32_t shortest_tuple;
};

// Each line pointer is read as two halves of 16 bits, because a vector holds twice as many of those
// as of whole pointers. To avoid branches, a condition is a mask of all ones or all zeros.
PGPVAC_VECTORISED void unpack_pointers(PageView page, std::size_t end,
                                       Pointers& __restrict pointers,
                                       std::uint16_t* __restrict positions) {
  using Half = std::uint16_t;
  // The low half holds lp_off and the low bit of lp_flags. The high half holds the other bit of
  // lp_flags, and then lp_len.
  constexpr int kPositionMask = LinePointer::kPositionMask;
  constexpr int kStateShift = LinePointer::kStateShift;
  constexpr int kLengthShift = LinePointer::kLengthShift - 16;
  constexpr int kNormal = static_cast<int>(LineState::normal);
  constexpr int kPadding = kMaxAlign - 1;
  const std::byte* first = page.data() + kPageHeaderSize - sizeof(LinePointer);
  const Half count = page.last_offset();
  Half index = UINT16_MAX;  // the offset number minus one, so offset 0 never exists
  Half other = 0;
  Half position_bits = 0;
  Half lowest = UINT16_MAX;
  Half highest = 0;
  Half shortest = UINT16_MAX;
  Half bare_lengths = 0;
  std::uint32_t bytes = 0;
  std::uint32_t weighted_bytes = 0;
  for (std::size_t i = 0; i < end; ++i, ++index) {
    const Half exists = index < count ? UINT16_MAX : 0;
    const Half low = load<Half>(first + i * sizeof(LinePointer));
    const Half high = load<Half>(first + i * sizeof(LinePointer) + sizeof(Half));
    const Half state = (low >> kStateShift | (high << 1 & 2)) & exists;
    const Half normal = state == kNormal ? UINT16_MAX : 0;
    const Half position = low & kPositionMask & normal;
    const Half length = high >> kLengthShift & normal;
    other |= exists ^ normal;
    position_bits |= position;
    lowest = std::min(lowest, static_cast<Half>(position | ~normal));
    highest = std::max(highest, static_cast<Half>(position + length));
    shortest = std::min(shortest, static_cast<Half>(length | ~normal));
    bare_lengths |= high >> kLengthShift & (exists ^ normal);
    const auto padded = static_cast<Half>((length + kPadding) & ~kPadding);
    bytes += padded;
    weighted_bytes += static_cast<std::int16_t>(padded) *
                      static_cast<std::int16_t>((position + padded / 2) & kPositionMask);
    pointers.states[i] = static_cast<std::uint8_t>(state);
    positions[i] = position;
  }
  pointers.all_normal = other == 0;
  pointers.has_bad_pointer = position_bits % kMaxAlign != 0 || lowest < page.upper() ||
                             highest > kPageSize || shortest < kMinTupleSize || bare_lengths != 0;
  pointers.tuple_bytes = bytes;
  pointers.weighted_bytes = weighted_bytes;
  pointers.shortest_tuple = shortest;
}

// A cheap test that the tuples neither overlap nor leave gaps. The server keeps them packed, in any
// order. Their sizes then add up to the tuple area's size, and their sizes times their midpoints
// add up to the area's size times its midpoint. One wrong line pointer changes at least one of the
// sums.
bool fills_tuple_area(PageView page, const Pointers& pointers) {
  const std::size_t area = kPageSize - page.upper();
  return pointers.tuple_bytes == area &&
         pointers.weighted_bytes == area * (page.upper() + area / 2);
}

void verify_each_pointer(PageView page) {
  verify_bounds(page);
  for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
    verify_bare_pointer(page, offset);
    if (page.line_pointer(offset).state() == LineState::normal) page.item(offset, kMinTupleSize);
  }
  if (const OffsetSet blamed = find_overlaps(page); !blamed.empty())
    throw overlap_damage().at_offset(blamed.first());
  if (const OffsetSet abandoned = find_abandoned(page); !abandoned.empty())
    throw abandoned_damage().at_offset(abandoned.first());
}

// The offsets before `end` whose byte has the bit with that number set.
OffsetSet with_bit(const Column<std::uint8_t>& bytes, unsigned bit, std::size_t end) {
  OffsetSet set;
  for (std::size_t first = 0; first < end; first += kVectorBytes) {
    set.words[first / 64] |= std::uint64_t{pack_bits(&bytes[first], bit)} << first % 64;
  }
  return set;
}

struct Model {
  std::uint64_t xids;
  std::uint64_t masks;
  std::uint64_t compared_bits;
  std::uint16_t label;
};

PGPVAC_VECTORISED void compare(const std::uint64_t* xids, const std::uint64_t* masks,
                               std::size_t end, Model model, std::uint8_t* __restrict matches,
                               std::uint16_t* __restrict labels) {
  for (std::size_t i = 0; i < end; ++i) {
    const bool same =
        ((xids[i] ^ model.xids) | ((masks[i] ^ model.masks) & model.compared_bits)) == 0;
    matches[i] = same ? 1 : 0;
  }
  for (std::size_t i = 0; i < end; ++i) labels[i] = matches[i] != 0 ? model.label : labels[i];
}

}  // namespace

void PageColumns::load_pointers(PageView page) {
  end_ = align_up(page.last_offset() + 1, kVectorBytes);
  Pointers pointers;
  unpack_pointers(page, end_, pointers, positions_.data());
  if (pointers.all_normal) {
    tuples_ = OffsetSet::up_to(page.last_offset());
    redirects_ = dead_pointers_ = {};
  } else {
    // In lp_flags, LP_NORMAL has only the low bit, LP_REDIRECT only the high one, and LP_DEAD both.
    const OffsetSet odd = with_bit(pointers.states, 0, end_);
    const OffsetSet high = with_bit(pointers.states, 1, end_);
    tuples_ = odd - high;
    redirects_ = high - odd;
    dead_pointers_ = odd & high;
  }
  is_packed_ = fills_tuple_area(page, pointers);
  if (pointers.has_bad_pointer || !is_packed_) verify_each_pointer(page);
  shortest_tuple_ = pointers.shortest_tuple;
}

void PageColumns::load(PageView page) {
  load_pointers(page);
  const std::size_t last = page.last_offset();
#pragma GCC unroll 4
  for (std::size_t offset = 1; offset <= last; ++offset) {
    const std::byte* tuple = page.data() + positions_[offset];
    xids_[offset] = pgpvac::load<std::uint64_t>(tuple + tuple_field::kXmin);
    masks_[offset] = pgpvac::load<std::uint64_t>(tuple + kMasksWord);
  }
}

OffsetSet PageColumns::label_alike(OffsetNumber model, std::uint16_t label,
                                   Column<std::uint16_t>& labels) const {
  Column<std::uint8_t> matches;
  compare(xids_.data(), masks_.data(), end_, {xids_[model], masks_[model], kComparedBits, label},
          matches.data(), labels.data());
  return with_bit(matches, 0, end_) & tuples_;
}

}  // namespace pgpvac::heap
