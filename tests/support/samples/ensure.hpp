// An assertion for the code that unit tests and fuzzers share.
#pragma once

#include <stdexcept>

namespace pgpvac {

inline void ensure(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

}  // namespace pgpvac
