#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include "support/skip.hpp"

int main(int argc, char** argv) {
  // tests/CMakeLists.txt tells ctest that this means "skipped".
  constexpr int kSkipped = 77;
  // Catch2 returns the number of failures, which must never be taken for that.
  if (Catch::Session().run(argc, argv) != 0) return EXIT_FAILURE;
  return pgpvac::test::has_skipped ? kSkipped : EXIT_SUCCESS;
}
