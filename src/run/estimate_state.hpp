// What the steps of an estimate hand to each other.
#pragma once

#include <map>
#include <optional>

#include "format/control_data.hpp"
#include "run/ledger.hpp"
#include "workers/pace.hpp"

namespace pgpvac {

struct SampledTable {
  std::uint64_t pages_sampled = 0;
  double cached_share = 1;
  std::uint64_t pages = 0;  // with its indexes
  bool is_named = false;
};

struct EstimateState {
  // Set once the cluster is open, if it is shut down cleanly. Otherwise it is unsettled.
  std::optional<ControlData> clean_control;
  bool is_in_use = false;  // by a server or another run, as far as can be told without a lock
  bool is_standby = false;

  std::map<TableKey, double> cached_shares;   // of the tables that get a plain vacuum
  std::map<TableKey, SampledTable> measured;  // for a rewrite
  workers::Pace fastest;                      // that --cost-delay allows
};

}  // namespace pgpvac
