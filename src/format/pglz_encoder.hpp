// A pglz encoder for pages.
//
// The server's encoder searches its history at every byte. But a page is made of records, and most
// bytes of a record equal those of the record before it. So the caller says how far back each
// stretch of the input is likely to repeat, and the encoder compares whole vectors at that one
// distance. It searches only in the long gaps that this leaves, which usually hold text.
#pragma once

#include "format/page.hpp"

namespace pgpvac::pglz {

// The bytes from the end of the stretch before it up to `end`. A wrong distance costs compression,
// and nothing else. Zero means that there is no guess.
struct Stretch {
  std::uint16_t end = 0;
  std::uint16_t distance = 0;
};

// The encoder reads and writes in whole vectors, and so up to this far past the ends of its data.
inline constexpr std::size_t kOverrun = 128;

struct Input {
  alignas(64) std::array<std::byte, kPageSize + kOverrun> room{};
  std::size_t size = 0;  // at most kPageSize

  Bytes bytes() const { return Bytes(room).first(size); }
};

// Where nothing repeats, every eight bytes take a control byte.
inline constexpr std::size_t kOutputRoom = kPageSize + kPageSize / 8 + kOverrun;

// Returns the size of the result. The stretches' ends must rise, and not pass the input's. What
// lies after the last stretch has no guess.
std::size_t encode(const Input& input, std::span<const Stretch> stretches,
                   std::span<std::byte, kOutputRoom> output);

}  // namespace pgpvac::pglz
