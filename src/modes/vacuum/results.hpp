// From the workers' tallies to the catalogs' new figures and the report.
#pragma once

#include "modes/vacuum/catalog_update.hpp"
#include "modes/vacuum/worker.hpp"

namespace pgpvac::vacuum {

// For the tables that were finished, and their indexes that were cleaned.
NewStatistics new_statistics(const Run& run);

// Fills in the tables, in the order of the plan, and says what kept dead rows or old XIDs in them.
void report_results(const Run& run, const NewStatistics& statistics, Report& report);

}  // namespace pgpvac::vacuum
