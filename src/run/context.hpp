// What the steps that lead up to a mode, and those that follow it, work with. The modes themselves
// get only the parts that they use.
#pragma once

#include <chrono>

#include "base/error.hpp"
#include "run/estimate_state.hpp"
#include "run/ledger.hpp"
#include "run/run.hpp"
#include "run/settings.hpp"
#include "workers/runtime.hpp"

namespace pgpvac {

struct RunContext {
  const Options& options;
  const Settings& settings;
  const DiskWrapper& wrap_disk;
  Ledger& ledger;
  workers::Runtime runtime;
  workers::ProblemLog problems;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  // Canonical. Except in an estimate, this tool's lock is held on it, and no server runs on it.
  std::string root;
  int tool_lock = -1;  // that lock's descriptor
  bool has_refused = false;
  EstimateState estimate;

  // For what stands in the way of writing, but not of reading. A real run ends here: this throws.
  // A dry run goes on, so that it can still show its plan, and ends with the first such refusal.
  // A dry run that salvages has done its real work by then, so it only gets a note. So does an
  // estimate on a read-only mount, which is a good place for one.
  void refuse(const Error& refusal);

  void note(std::string_view text) const { ledger.notes.emplace_back(text); }
  void note(std::span<const std::string> texts) const {
    ledger.notes.insert(ledger.notes.end(), texts.begin(), texts.end());
  }

  unsigned jobs() const { return runtime.allowance.jobs(); }
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

}  // namespace pgpvac
