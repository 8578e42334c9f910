// SKIP(reason) ends a test that cannot run here, and ctest lists it as skipped. It returns from the
// function that it stands in, so it belongs in the body of the test case.
#pragma once

#include "support/catch.hpp"

namespace pgpvac::test {

// The program's exit code depends on it.
inline bool has_skipped = false;

}  // namespace pgpvac::test

// Catch2 has a SKIP only from 3.3 on, and reports it in a way of its own.
#undef SKIP
#define SKIP(reason)                    \
  do {                                  \
    WARN("skipped: " << (reason));      \
    ::pgpvac::test::has_skipped = true; \
    return;                             \
  } while (false)
