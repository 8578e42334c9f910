// What the user asks of a rewrite.
#pragma once

#include <functional>
#include <span>

#include "pgpvac/options.hpp"
#include "workers/pacer.hpp"

namespace pgpvac::rewrite {

struct Means;
struct TableJob;

struct Request {
  bool only_indexes = false;
  bool low_space = false;
  // The share, from 0 to 1, by which a table must shrink, unless `selection` names it.
  double min_bloat = 0;
  Selection selection;
  bool dry_run = false;

  workers::PageCosts page_costs;
  unsigned cost_limit = 1;

  // If set, it gives the jobs their outcomes in place of reading the tables. An estimate does so.
  std::function<void(Means&, std::span<TableJob* const>)> measure_by_sample;
};

}  // namespace pgpvac::rewrite
