// A cursor over untrusted bytes. Running off the end is a Damage with the caller's code.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "base/problem.hpp"

namespace pgpvac {

class ByteReader {
 public:
  ByteReader(Bytes bytes, ProblemCode when_short) : bytes_(bytes), when_short_(when_short) {}

  Bytes take(std::size_t count) {
    if (count > remaining()) throw Damage(when_short_, "the data ends too early");
    position_ += count;
    return bytes_.subspan(position_ - count, count);
  }

  template <typename T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }

  // The number of elements in 32 bits, and then the elements.
  template <typename T>
  std::vector<T> read_counted() {
    const Bytes bytes = take(read<std::uint32_t>() * sizeof(T));
    std::vector<T> elements(bytes.size() / sizeof(T));
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = load<T>(&bytes[i * sizeof(T)]);
    return elements;
  }
  void skip(std::size_t count) { take(count); }
  void align(std::size_t power_of_two) { skip(align_up(position_, power_of_two) - position_); }

  Bytes rest() const { return bytes_.subspan(position_); }
  std::size_t remaining() const { return bytes_.size() - position_; }
  std::size_t position() const { return position_; }

 private:
  Bytes bytes_;
  ProblemCode when_short_;
  std::size_t position_ = 0;
};

}  // namespace pgpvac
