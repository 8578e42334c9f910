// Taking pools of workers through the tables of a check's plan.
#pragma once

#include "modes/check/part_check.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::check {

// Called in the leader for each table that was checked to its end, while no worker runs.
using TableHandler = std::function<void(const Table&, const HeapNotes&)>;

// Returns false if it was stopped.
bool check_tables(PartCheck& parts, std::span<const Table* const> tables,
                  const workers::Runtime& runtime, const TableHandler& then = {});

}  // namespace pgpvac::check
