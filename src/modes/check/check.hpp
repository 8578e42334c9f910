// Carrying out a check's plan with a pool of workers.
#pragma once

#include "modes/check/heap_notes.hpp"
#include "modes/check/results.hpp"
#include "pgpvac/pgpvac.hpp"
#include "workers/requests.hpp"

namespace pgpvac::check {

struct Run {
  const Subject& subject;
  const Plan& plan;
  const Options& options;
  unsigned jobs;
  const workers::Requests& requests;
  const ProgressCallback& on_progress;
  workers::ProblemLog& lasting;   // damage that no repair touches
  workers::ProblemLog& mendable;  // the rest, on which a repair reports by itself
};

// Called in the leader for each table that was checked to its end, while no worker runs.
using TableHandler = std::function<void(const Table&, const HeapNotes&)>;

// Returns false if it was stopped.
bool check_tables(const Run& run, std::span<const Table* const> tables,
                  const TableHandler& then = {});
bool check_all(const Run& run);

}  // namespace pgpvac::check
