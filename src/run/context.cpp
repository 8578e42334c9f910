#include "run/context.hpp"

#include <fmt/core.h>

#include <utility>

namespace pgpvac {

void RunContext::refuse(const Error& refusal) {
  if (!options.dry_run) throw refusal;
  if (std::exchange(has_refused, true)) return;
  if (options.salvage_directory.empty()) {
    ledger.failure = refusal.failure();
  } else {
    note(fmt::format("A real run would be refused: {}.", refusal.what()));
  }
}

}  // namespace pgpvac
