#include "modes/export/long_value.hpp"

#include <algorithm>

#include "base/problem.hpp"
#include "format/pglz.hpp"

namespace pgpvac::row_export {
namespace {

constexpr std::size_t kHistoryBytes = std::size_t{64} << 10;  // as far as lz4 refers back
constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

[[noreturn]] void refuse_expansion() {
  throw Damage(ProblemCode::toast_value, "a long value does not expand to its stated size");
}

class Expansion {
 public:
  Expansion(std::size_t size, const std::function<Bytes()>& next_chunk,
            const std::function<std::size_t(Bytes, bool)>& take)
      : missing_(size),
        next_chunk_(next_chunk),
        take_(take),
        window_(kHistoryBytes + kPieceBytes) {}

  std::size_t missing() const { return missing_; }

  unsigned next_byte() {
    refill();
    const auto byte = std::to_integer<unsigned>(input_.front());
    input_ = input_.subspan(1);
    return byte;
  }

  void copy_input(std::size_t length) {
    while (length > 0) {
      refill();
      const std::size_t step = make_room(std::min(length, input_.size()));
      std::memcpy(&window_[end_ - step], input_.data(), step);
      input_ = input_.subspan(step);
      length -= step;
    }
  }

  // The copy may overlap its source, which repeats it.
  void copy_output(std::size_t distance, std::size_t length) {
    if (distance == 0 || distance > end_) refuse_expansion();
    while (length > 0) {
      const std::size_t step = make_room(length);
      for (std::size_t i = end_ - step; i < end_; ++i) window_[i] = window_[i - distance];
      length -= step;
    }
  }

  void finish() {
    if (!input_.empty() || !next_chunk_().empty()) refuse_expansion();
    take_(Bytes(window_).subspan(taken_, end_ - taken_), true);
  }

 private:
  void refill() {
    if (input_.empty() && (input_ = next_chunk_()).empty()) refuse_expansion();
  }

  // Moves the end of the window by up to `length`, and returns by how much.
  std::size_t make_room(std::size_t length) {
    if (length > missing_) refuse_expansion();
    if (end_ == window_.size()) {
      taken_ += take_(Bytes(window_).subspan(taken_), false);
      if (taken_ < kPieceBytes) refuse_expansion();
      std::memmove(window_.data(), &window_[kPieceBytes], kHistoryBytes);
      taken_ -= kPieceBytes;
      end_ = kHistoryBytes;
    }
    const std::size_t step = std::min(length, window_.size() - end_);
    end_ += step;
    missing_ -= step;
    return step;
  }

  std::size_t missing_;
  const std::function<Bytes()>& next_chunk_;
  const std::function<std::size_t(Bytes, bool)>& take_;
  Bytes input_;
  std::vector<std::byte> window_;
  std::size_t taken_ = 0;
  std::size_t end_ = 0;
};

// format/pglz.hpp has the format.
void stream_pglz(Expansion& value) {
  for (unsigned control = 1; value.missing() > 0; control >>= 1) {
    if (control == 1) control = value.next_byte() | 0x100U;
    if ((control & 1) == 0) {
      value.copy_input(1);
      continue;
    }
    const unsigned first = value.next_byte();
    const std::size_t distance = (first & 0xF0) << 4 | value.next_byte();
    std::size_t length = (first & 0x0F) + pglz::kShortestReference;
    if (length == pglz::kLongReference) length += value.next_byte();
    value.copy_output(distance, std::min(length, value.missing()));
  }
}

// An lz4 block is a series of: a token with two lengths of four bits, literal bytes, and a
// reference of at least four bytes. The last has no reference. A length of 15 goes on in further
// bytes, up to the first that is not 255.
void stream_lz4(Expansion& value) {
  constexpr std::size_t kShortestMatch = 4;
  const auto full_length = [&](std::size_t length) {
    for (unsigned more = length == 15 ? 255 : 0; more == 255;) length += more = value.next_byte();
    return length;
  };
  while (true) {
    const unsigned token = value.next_byte();
    value.copy_input(full_length(token >> 4));
    if (value.missing() == 0) return;
    const unsigned low = value.next_byte();
    const std::size_t distance = low | value.next_byte() << 8;
    value.copy_output(distance, full_length(token & 15) + kShortestMatch);
  }
}

}  // namespace

void expand_in_pieces(const ToastPointer& pointer, const std::function<Bytes()>& next_chunk,
                      const std::function<std::size_t(Bytes, bool)>& take) {
  if (!pointer.is_possible()) refuse_expansion();
  Expansion value(pointer.raw_size - kVarlenaHeaderSize, next_chunk, take);
  if (!pointer.compressed()) {
    value.copy_input(value.missing());
    return value.finish();
  }
  std::uint32_t size_and_method = 0;  // va_tcinfo
  for (unsigned shift = 0; shift < 32; shift += 8) size_and_method |= value.next_byte() << shift;
  const auto method = static_cast<ToastCompression>(size_and_method >> kVarlenaSizeBits);
  if ((size_and_method & kVarlenaSizeMask) != value.missing() || method > ToastCompression::lz4)
    refuse_expansion();
  method == ToastCompression::pglz ? stream_pglz(value) : stream_lz4(value);
  value.finish();
}

}  // namespace pgpvac::row_export
