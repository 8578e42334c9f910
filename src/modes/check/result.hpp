// What a search for damage has found.
#pragma once

#include "pgpvac/report.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

struct Result {
  std::vector<TableReport> tables;
  ClusterAges ages;
  std::vector<workers::Finding> lasting;   // damage that no repair touches
  std::vector<workers::Finding> mendable;  // the rest
  std::vector<std::string> notes;
  bool can_mend_without_loss = false;  // a repair has work even without --discard-damaged
  bool stopped = false;
};

}  // namespace pgpvac::check
