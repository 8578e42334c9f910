// How much more of a filesystem a piece of work takes at its worst moment.
#pragma once

#include "bench/lab.hpp"

namespace pgpvac::bench {

// Bytes over those in use at the start. Each has its own worst moment, so they need not add up.
struct PeakSpace {
  double files = 0;  // all that is not WAL
  double wal = 0;
  double total = 0;
};

// Samples the filesystem of a stopped cluster while `work` runs, which counts temporary and
// unlinked files too, and also whatever another program writes there. It first removes the
// cluster's spare WAL segments, as filling those would not show.
PeakSpace peak_space_of(const Cluster& cluster, const std::function<void()>& work);

}  // namespace pgpvac::bench
