// What a rewrite did, or in a dry run what it would do.
#pragma once

#include <vector>

#include "format/types.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::rewrite {

struct Result {
  // Without the tables that a plain vacuum takes over.
  std::vector<TableReport> tables;
  // The horizons that have kept dead rows in users' tables.
  std::vector<Xid> holding_horizons;
  std::vector<std::string> notes;
  double seconds_delayed = 0;
  bool stopped = false;  // with work left
};

}  // namespace pgpvac::rewrite
