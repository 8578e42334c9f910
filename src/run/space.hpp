// Whether a run fits on its disks. A real run and a dry run decide this alike, before either
// starts, from the most that the run may write.
#pragma once

#include "run/context.hpp"
#include "run/disk_needs.hpp"

namespace pgpvac {

enum class IfItMayNotFit { refuse, stop_in_time, refuse_even_if_forced };

// Lets checkpoints come often enough for the WAL to fit. If the run may not fit even so, it is
// refused, or else its disks are watched so that it stops cleanly. It is always refused where there
// is no room for such a stop. Returns the least that any of its disks has to spare.
std::uint64_t fit_into_space(RunContext& context, const datadir::DataDirectory& directory,
                             const std::function<commit::Footprint(commit::Bound)>& most,
                             IfItMayNotFit choice, commit::Policy& policy);

// For an undo, which cannot stop halfway.
void require_space(RunContext& context, std::span<const DiskNeed> needs);

}  // namespace pgpvac
