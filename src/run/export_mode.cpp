#include "run/modes.hpp"

namespace pgpvac {

void run_export(RunContext& /*context*/) {
  throw Error("this build cannot export yet", "", "Use --salvage.");
}

void run_on_lone_file(RunContext& context) {
  run_export(context);
}

}  // namespace pgpvac
