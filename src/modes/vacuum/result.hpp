// What a vacuum did, or in a dry run what it would do.
#pragma once

#include <map>

#include "commit/footprint.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::vacuum {

// What a table holds afterwards, for the server's cumulative statistics.
struct RowCounts {
  std::optional<std::uint64_t> live;  // estimated if pages were skipped; nothing if unknown
  std::uint64_t dead = 0;
};
// By database, which is zero for shared catalogs, and table.
using RowsByTable = std::map<std::pair<Oid, Oid>, RowCounts>;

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
  RowsByTable rows;              // of the tables that were finished
};

}  // namespace pgpvac::vacuum
