// What a repair has changed, or in a dry run what it would change.
#pragma once

#include <map>

#include "pgpvac/report.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::repair {

struct Result {
  std::vector<TableReport> tables;  // the survey's, with the pages written and entries removed
  // The rows that were given up: one finding for each kind of damage on each page. Unlike other
  // problems they are never summarised.
  std::vector<workers::Finding> losses;
  std::map<std::size_t, std::uint64_t> pages_written;  // in main forks, by check::Part::number
  bool stopped = false;
};

}  // namespace pgpvac::repair
