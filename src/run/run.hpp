// pgpvac::run(), with the one seam that tests of crashes and faults need.
#pragma once

#include <memory>

#include "commit/disk.hpp"
#include "pgpvac/pgpvac.hpp"

namespace pgpvac {

// Given the real disk, returns the one through which the run makes all its changes.
using DiskWrapper = std::function<std::unique_ptr<commit::Disk>(commit::Disk&)>;

Report run(const Options& options, const ProgressCallback& on_progress,
           const DiskWrapper& wrap_disk);

}  // namespace pgpvac
