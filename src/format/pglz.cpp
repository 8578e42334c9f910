#include "format/pglz.hpp"

#include <algorithm>

namespace pgpvac::pglz {
namespace {

constexpr std::size_t kShortestReference = 3;
constexpr std::size_t kLongReference = 18;  // from here on, it has a third byte
constexpr std::size_t kLongestReference = kLongReference + 255;

// How many bytes at the start are equal to the first.
std::size_t run_length(Bytes bytes) {
  const std::uint64_t pattern = std::to_integer<std::uint64_t>(bytes[0]) * 0x0101010101010101;
  const auto difference = [&](std::size_t at) { return load<std::uint64_t>(&bytes[at]) ^ pattern; };
  std::size_t length = 0;
  while (length + 32 <= bytes.size() && (difference(length) | difference(length + 8) |
                                         difference(length + 16) | difference(length + 24)) == 0)
    length += 32;
  for (; length + 8 <= bytes.size(); length += 8) {
    if (difference(length) != 0) return length + std::countr_zero(difference(length)) / 8;
  }
  while (length < bytes.size() && bytes[length] == bytes[0]) ++length;
  return length;
}

class Packer {
 public:
  explicit Packer(MutableBytes space) : space_(space) {}

  // Returns whether it fits.
  bool add_run(std::byte value, std::size_t length) {
    constexpr std::size_t kLargestItem = 4;  // with a control byte
    for (std::size_t done = 0; done < length;) {
      if (size_ + kLargestItem > space_.size()) return false;
      const std::size_t rest = std::min(length - done, kLongestReference);
      const bool repeats = done > 0 && rest >= kShortestReference;
      announce(repeats);
      if (repeats) {
        repeat_last_byte(rest);
      } else {
        space_[size_++] = value;
      }
      done += repeats ? rest : 1;
    }
    return true;
  }

  Bytes bytes() const { return space_.first(size_); }

 private:
  void put(std::size_t byte) { space_[size_++] = static_cast<std::byte>(byte); }

  void announce(bool is_reference) {
    if (items_ % 8 == 0) {
      control_ = size_;
      put(0);
    }
    if (is_reference) space_[control_] |= std::byte{1} << items_ % 8;
    ++items_;
  }

  void repeat_last_byte(std::size_t count) {
    put(std::min(count, kLongReference) - kShortestReference);
    put(1);
    if (count >= kLongReference) put(count - kLongReference);
  }

  MutableBytes space_;
  std::size_t size_ = 0;
  std::size_t control_ = 0;  // where the current control byte is
  std::size_t items_ = 0;
};

}  // namespace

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

Bytes pack_runs(std::span<const Bytes> parts, MutableBytes space) {
  Packer packer(space);
  for (Bytes rest : parts) {
    while (!rest.empty()) {
      const std::size_t length = run_length(rest);
      if (!packer.add_run(rest[0], length)) return {};
      rest = rest.subspan(length);
    }
  }
  return packer.bytes();
}

}  // namespace pgpvac::pglz
