#include "format/pglz.hpp"

#include <algorithm>

namespace pgpvac::pglz {

bool expand(Bytes input, MutableBytes output) {
  std::size_t taken = 0;
  // Past the end of the input this gives zeros, and `taken` goes on counting to show the overrun.
  const auto next = [&] {
    return taken++ < input.size() ? std::to_integer<unsigned>(input[taken - 1]) : 0;
  };
  unsigned control = 1;  // the bits still to use, below a marker bit
  for (std::size_t size = 0; size < output.size() && taken <= input.size(); control >>= 1) {
    if (control == 1) control = next() | 0x100U;
    if ((control & 1) == 0) {
      output[size++] = static_cast<std::byte>(next());
      continue;
    }
    const unsigned first = next();
    const std::size_t distance = (first & 0xF0) << 4 | next();
    std::size_t length = (first & 0x0F) + kShortestReference;
    if (length == kLongReference) length += next();
    if (distance == 0 || distance > size) return false;
    for (const std::size_t end = std::min(size + length, output.size()); size < end; ++size)
      output[size] = output[size - distance];
  }
  return taken == input.size();
}

}  // namespace pgpvac::pglz
