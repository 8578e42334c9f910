// What every mode of a run starts from.
#pragma once

#include <chrono>

#include "base/error.hpp"
#include "run/run.hpp"
#include "workers/problem_log.hpp"
#include "workers/requests.hpp"

namespace pgpvac {

struct RunContext {
  const Options& options;
  const ProgressCallback& on_progress;
  const DiskWrapper& wrap_disk;
  Report& report;
  const workers::Requests& requests;
  workers::ProblemLog problems;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  // Canonical. This tool's lock is held on it, and no server runs on it.
  std::string root;
  int tool_lock = -1;  // that lock's descriptor
  // Once it is set, an Error is a failure and no longer a refusal.
  bool has_written = false;

  // For what stands in the way of writing, but not of reading. A real run ends here: this throws.
  // A dry run goes on, so that it can still show its plan, and ends with the first such refusal.
  // A dry run that salvages has done its real work by then, so it only gets a note.
  void refuse(const Error& refusal);

  // For a run that has been taken back: the report must not tell of its repairs and its counts.
  void forget_changes();

  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

}  // namespace pgpvac
