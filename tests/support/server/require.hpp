// How the harness fails a test. It throws, so that only test files need to include Catch2.
#pragma once

#include <stdexcept>
#include <string>

namespace pgpvac::test {

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

}  // namespace pgpvac::test
