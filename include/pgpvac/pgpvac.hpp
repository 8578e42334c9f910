// The library: options in, report out.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "pgpvac/options.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac {

struct Progress {
  std::string table;  // database.schema.name
  std::string phase;
  std::uint64_t phase_pages_done = 0;
  std::uint64_t phase_pages = 0;
  std::uint64_t tables_done = 0;
  std::uint64_t tables = 0;
  std::uint64_t run_pages_done = 0;  // pages that turn out to need no reading count as done
  std::uint64_t run_pages = 0;
};

// Called in the calling process, about ten times a second while workers run.
using ProgressCallback = std::function<void(const Progress&)>;

// Does one run. Refusals and failures come back in the report, not as exceptions.
// It forks, so call it from a process with one thread. Called as root, it makes the process the
// data directory's owner for good.
Report run(const Options& options, const ProgressCallback& on_progress = {});

// Both act on the run in progress, and are safe in a signal handler, which workers inherit.
void request_stop() noexcept;
void request_failsafe() noexcept;

}  // namespace pgpvac
