// A string that can lie in shared memory. What does not fit is cut off.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace pgpvac {

template <std::size_t kCapacity>
class FixedText {
 public:
  FixedText& operator=(std::string_view text) {
    size_ = text.copy(characters_.data(), kCapacity);
    return *this;
  }
  std::string str() const { return {characters_.data(), size_}; }

 private:
  std::size_t size_;
  std::array<char, kCapacity> characters_;
};

}  // namespace pgpvac
