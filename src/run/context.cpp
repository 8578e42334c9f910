#include "run/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace pgpvac {

void RunContext::refuse(const Error& refusal) {
  if (!options.dry_run) throw refusal;
  if (options.estimate && refusal.error_number() == EROFS &&
      refusal.failure().place.starts_with(root)) {
    const std::string text = "The data directory is mounted read-only, which a real run refuses.";
    if (std::ranges::count(ledger.notes, text) == 0) note(text);
    return;
  }
  if (std::exchange(has_refused, true)) return;
  if (options.salvage_directory.empty()) {
    ledger.failure = refusal.failure();
  } else {
    note(fmt::format("A real run would be refused: {}.", refusal.what()));
  }
}

}  // namespace pgpvac
