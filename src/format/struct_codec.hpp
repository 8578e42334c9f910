// Moves values between a struct of ours and the bytes of one of the server's C structs.
//
// A layout is written once, as a function that names the C struct's fields in order. The codec
// places each field as the compiler did, at the next multiple of its alignment. The same function
// then measures, decodes or encodes, depending on the codec that it is given.
#pragma once

#include <cassert>

#include "base/bytes.hpp"

namespace pgpvac {

class StructCodec {
 public:
  static StructCodec measuring() { return {{}, {}}; }
  // For these two, the bytes must be at least as long as the layout measures.
  static StructCodec decoding(Bytes from) { return {from, {}}; }
  // Padding and skipped fields keep the bytes that they have.
  static StructCodec encoding(MutableBytes onto) { return {{}, onto}; }

  template <typename T>
  void field(T& value) {
    const std::size_t offset = skip<T>();
    if (!from_.empty()) value = load<T>(&from_[offset]);
    if (!onto_.empty()) store(&onto_[offset], value);
  }

  // Any byte but zero is true, and stays as it is unless the value has changed.
  void field(bool& value) {
    const std::size_t offset = skip<bool>();
    if (!from_.empty()) value = from_[offset] != std::byte{0};
    if (!onto_.empty() && value != (onto_[offset] != std::byte{0})) store(&onto_[offset], value);
  }

  // A number that this major stores in fewer bits than we keep in memory.
  template <typename Stored, typename T>
  void field_as(T& value) {
    auto stored = static_cast<Stored>(value);
    field(stored);
    value = stored;
  }

  // Passes over a field, or an array, that we do not interpret. Returns its offset.
  template <typename T>
  std::size_t skip(std::size_t count = 1) {
    const std::size_t offset = align_up(position_, alignof(T));
    position_ = offset + count * sizeof(T);
    assert(from_.empty() || position_ <= from_.size());
    assert(onto_.empty() || position_ <= onto_.size());
    return offset;
  }

  // Where the last field ended.
  std::size_t position() const { return position_; }

 private:
  StructCodec(Bytes from, MutableBytes onto) : from_(from), onto_(onto) {}

  Bytes from_;
  MutableBytes onto_;
  std::size_t position_ = 0;
};

}  // namespace pgpvac
