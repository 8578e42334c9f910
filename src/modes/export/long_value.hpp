// Expanding an out-of-line value piece by piece, so that one of a gigabyte needs no more memory
// than one of a megabyte. The usual decompressors, lz4's included, want all of a value at once.
#pragma once

#include <functional>

#include "format/varlena.hpp"

namespace pgpvac::row_export {

// `next_chunk` gives the stored bytes, and is empty after the last. `take` is offered the expanded
// bytes, and returns how many of them it has used. It may leave a few, such as the beginning of a
// character, and is offered those again with the next piece. Throws Damage.
void expand_in_pieces(const ToastPointer& pointer, const std::function<Bytes()>& next_chunk,
                      const std::function<std::size_t(Bytes piece, bool is_last)>& take);

}  // namespace pgpvac::row_export
