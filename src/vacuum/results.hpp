// From the workers' tallies to the catalogs' new figures and the report.
#pragma once

#include "vacuum/catalog_update.hpp"
#include "vacuum/worker.hpp"

namespace pgpvac::vacuum {

// For the tables that were finished, and their indexes that were cleaned.
NewStatistics new_statistics(const Run& run);

// In the order of the plan.
std::vector<TableReport> table_reports(const Run& run, const NewStatistics& statistics);

}  // namespace pgpvac::vacuum
