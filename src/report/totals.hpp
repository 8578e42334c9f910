// What the text views need to know about a report as a whole.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/urgency.hpp"
#include "pgpvac/report.hpp"

namespace pgpvac::report {

struct Totals {
  explicit Totals(const Report& report);

  TableReport heap;     // the counters of all tables, summed
  IndexReport indexes;  // and of all indexes
  std::uint64_t index_count = 0;
  // Of the tables that are rewritten, and of their indexes that are: the main forks' sizes.
  std::uint64_t pages_before_rewrite = 0;
  std::uint64_t pages_after_rewrite = 0;
  std::uint64_t indexes_rewritten = 0;
  // These four leave TOAST tables out, unless there are no others.
  std::uint64_t tables = 0;
  std::uint64_t tables_finished = 0;
  std::uint64_t tables_rewritten = 0;
  std::uint64_t tables_under_failsafe = 0;
  std::uint64_t databases = 0;
  std::uint64_t problems_left = 0;
  std::uint64_t problems_repaired = 0;

  // With its database, if the run covers several.
  std::string name_of(const TableReport& table) const;
};

// "3 of 5 tables of 2 databases"
std::string tables_covered(const Totals& totals);

}  // namespace pgpvac::report
