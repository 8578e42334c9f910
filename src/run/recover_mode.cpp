#include "run/modes.hpp"

namespace pgpvac {

void run_recover(RunContext& /*context*/) {
  throw Error("this build cannot recover without vacuuming yet", "", "Use --recover.");
}

}  // namespace pgpvac
