// SKIP(reason) ends a test that cannot run, and says so. Catch2 has it from 3.3 on.
#pragma once

#include "support/catch.hpp"

#ifndef SKIP
#define SKIP(reason)               \
  do {                             \
    WARN("skipped: " << (reason)); \
    return;                        \
  } while (false)
#endif
