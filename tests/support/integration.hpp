// Everything that a test against a real server needs.
#pragma once

#include "support/catch.hpp"
#include "support/server/cluster.hpp"
#include "support/server/fixtures.hpp"
#include "support/server/oracle.hpp"

namespace pgpvac::test {

inline bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace pgpvac::test
