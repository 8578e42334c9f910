// PostgreSQL's own compression, which every build can read. Each bit of a control byte, from the
// lowest, announces a literal byte (0) or a reference to earlier output (1):
//
//   ddddllll dddddddd [llllllll]   distance, and length less 3; the third byte adds to 18
#pragma once

#include "base/bytes.hpp"

namespace pgpvac::pglz {

inline constexpr std::size_t kShortestReference = 3;
inline constexpr std::size_t kLongReference = 18;  // from here on, it has a third byte
inline constexpr std::size_t kLongestReference = kLongReference + 255;
inline constexpr std::size_t kLongestDistance = 4095;

// Whether `input` fills `output` exactly, with nothing left over.
[[nodiscard]] bool expand(Bytes input, MutableBytes output);

}  // namespace pgpvac::pglz
