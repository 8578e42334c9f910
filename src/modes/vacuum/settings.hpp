// The settings that steer a vacuum: from the command line, else the table's options, else the
// database's settings, else PostgreSQL's defaults.
#pragma once

#include "catalog/selection.hpp"
#include "datadir/configuration.hpp"
#include "heap/page_plan.hpp"
#include "modes/vacuum/request.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::vacuum {

// The same four exist for XIDs and for multixacts.
struct FreezeAges {
  std::uint32_t min = 0;
  std::uint32_t table = 0;
  std::uint32_t max = 0;
  std::uint32_t failsafe = 0;
};

struct Costs {
  workers::PageCosts pages;
  unsigned limit = 0;  // vacuum_cost_limit
};

struct DatabaseSettings {
  // An Error for a value that the server would reject.
  DatabaseSettings(const datadir::Configuration& configuration, const Version& version,
                   mvcc::Transactions& transactions, MultiXactId oldest_multi);

  FreezeAges xid;
  FreezeAges multi;
  bool truncate;
  double eager_failure_rate;
  Costs costs;
};

struct TableSettings {
  heap::Rules rules;
  bool aggressive = false;
  bool failsafe = false;
  bool skip_pages = true;
  bool truncate = true;
  IndexCleanup index_cleanup = IndexCleanup::automatic;
  double eager_failure_rate = 0;  // zero turns eager scanning off
  unsigned most_workers = kMaxJobs;
  // The database's vacuum_freeze_min_age, or zero with --freeze. The commit status of this many of
  // the newest transactions must stay known.
  std::uint32_t recent_xids = 0;
};

// `cutoffs` are the table's.
TableSettings resolve_settings(catalog::TableRef ref, const mvcc::Cutoffs& cutoffs,
                               const Request& request, const DatabaseSettings& database,
                               const mvcc::Transactions& transactions);

}  // namespace pgpvac::vacuum
