#include "run/context.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pgpvac {

void RunContext::refuse(const Error& refusal) {
  if (!options.dry_run) throw refusal;
  if (options.salvage_directory.empty()) {
    if (!report.failure) report.failure = refusal.failure();
    return;
  }
  constexpr std::string_view kOpening = "A real run would be refused: ";
  const auto is_refusal = [&](const std::string& note) { return note.starts_with(kOpening); };
  if (std::ranges::none_of(report.notes, is_refusal))
    report.notes.push_back(fmt::format("{}{}.", kOpening, refusal.what()));
}

void RunContext::forget_changes() {
  std::ranges::move(problems.problems(), std::back_inserter(report.problems));
  problems.clear();
  for (Problem& problem : report.problems) problem.repaired = problem.discarded = false;
  report.tables.clear();
}

}  // namespace pgpvac
