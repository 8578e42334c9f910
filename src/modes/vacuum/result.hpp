// What a vacuum did, or in a dry run what it would do.
#pragma once

#include "commit/footprint.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::vacuum {

struct Result {
  std::vector<TableReport> tables;  // in the order of the plan
  std::vector<Blocker> blockers;
  std::vector<Xid> holding_horizons;  // those that have kept dead rows in users' tables
  std::vector<std::string> notes;
  ClusterAges ages;
  commit::Footprint written;  // in a dry run only
  double seconds_delayed = 0;
  double seconds_finishing = 0;  // after the workers had ended
  bool stopped = false;          // with work left
};

}  // namespace pgpvac::vacuum
