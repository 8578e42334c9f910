// PostgreSQL's own compression, which every build can read. Each bit of a control byte, from the
// lowest, announces a literal byte (0) or a reference to earlier output (1):
//
//   ddddllll dddddddd [llllllll]   distance, and length less 3; the third byte adds to 18
#pragma once

#include "base/bytes.hpp"

namespace pgpvac::pglz {

// Whether `input` fills `output` exactly, with nothing left over.
[[nodiscard]] bool expand(Bytes input, MutableBytes output);

// Packs the parts as one input, into `space`; empty if that is too small. Only runs of one byte
// get shorter, so this is for data that consists of little else.
Bytes pack_runs(std::span<const Bytes> parts, MutableBytes space);

}  // namespace pgpvac::pglz
