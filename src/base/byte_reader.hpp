// A cursor over untrusted bytes. Running off the end is a Damage with the caller's code.
#pragma once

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
