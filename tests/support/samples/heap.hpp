// Heap tuples, their values, and their pages.
#pragma once

#include "format/heap_tuple.hpp"
#include "support/samples/items.hpp"

namespace pgpvac {

inline constexpr TupleHeader kFrozen{{2}, {}, 0, infomask::kXminFrozen | infomask::kXmaxInvalid};

// `next` is the offset in its ctid. `present` is its null bitmap, if the header says it has one.
inline Item heap_tuple(TupleHeader header, const Item& values = pack(7), OffsetNumber next = 0,
                       std::uint8_t present = 0) {
  return pack(header.xmin, header.xmax, Xid{}, on_disk({{}, next}), header.mask2, header.mask,
              std::uint8_t{kMinTupleSize}, present, values);
}

inline Item frozen_row(std::uint16_t columns, const Item& values) {
  TupleHeader header = kFrozen;
  header.mask2 = columns;
  return heap_tuple(header, values);
}

inline Item bare_pointer(LineState state, OffsetNumber target = 0) {
  return pack(LinePointer::make(state, target));
}

inline Page heap_page(const std::vector<Item>& items) {
  Page empty;
  empty.initialise(0);
  return filled(empty, items);
}

// With the long header.
inline Item varlena(const Item& payload, bool compressed = false) {
  return pack(static_cast<std::uint32_t>((payload.size() + 4) << 2 | (compressed ? 2 : 0)),
              payload);
}

// Both expand to 24 times "a".
inline Item pglz_sample() {
  return pack(24, std::string_view("\x02"
                                   "a\x0F\x01\x05"));
}

inline Item lz4_sample() {
  return pack(24 | 1 << 30, std::string_view("\x1E"
                                             "a\x01\x00\x50"
                                             "aaaaa",
                                             10));
}

// The payload of a text[] of one element.
inline Item text_array(std::string_view element) {
  return pack(1, 0, Oid{25}, 1, 1, varlena(pack(element)));
}

}  // namespace pgpvac
