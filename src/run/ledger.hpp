// What a run has learnt and done so far. The Report is built from it once, when the run has ended,
// however it ended.
#pragma once

#include <map>

#include "format/version.hpp"
#include "modes/check/result.hpp"
#include "modes/export/request.hpp"
#include "modes/repair/result.hpp"
#include "modes/rewrite/result.hpp"
#include "modes/vacuum/result.hpp"

namespace pgpvac {

// What a dry run expects of the real one.
struct Forecast {
  std::vector<DiskSpace> disks;
  double seconds = 0;
  std::uint64_t compressible_wal_bytes = 0;  // what slow storage would take off the counted WAL
};

// A database's name, and the OID of a table in it.
using TableKey = std::pair<std::string, std::uint32_t>;

struct Ledger {
  std::string data_directory;
  const Version* version = nullptr;  // null until the data directory is recognised
  unsigned jobs = 0;
  std::vector<std::string> notes;

  // Each is set once that mode has begun its work. A repair has a check's result too.
  std::optional<vacuum::Result> vacuum;
  std::optional<rewrite::Result> rewrite;
  std::optional<check::Result> check;
  std::optional<repair::Result> repair;
  std::vector<workers::Finding> logged;     // the problems that are in none of those
  std::vector<TableReport> finished_first;  // the table of an interrupted --low-space
  std::optional<row_export::Result> exported;
  bool only_exported = false;  // so the tables of that result are those of the report
  std::vector<Orphan> orphans;
  // Set by --full, for all of its stages together.
  std::optional<ClusterAges> ages;
  std::optional<std::vector<Blocker>> blockers;
  Forecast forecast;
  std::vector<FollowUp> follow_ups;
  double time_limit_needed_seconds = 0;

  std::uint64_t wal_bytes = 0;
  double seconds = 0;
  double seconds_opening = 0;
  double seconds_shutting_down = 0;

  std::optional<Failure> failure;
  bool has_written = false;    // so an Error is a failure, and no longer a refusal
  bool taken_back = false;     // all that it wrote has been undone again
  bool stopped_early = false;  // before any mode had a result

  bool stopped() const {
    return stopped_early || (vacuum && vacuum->stopped) || (rewrite && rewrite->stopped) ||
           (check && check->stopped) || (repair && repair->stopped);
  }
};

Report build_report(const Options& options, Ledger ledger);

}  // namespace pgpvac
