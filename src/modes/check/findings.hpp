// From what a check has found to problems, and to what the user is told about each table.
#pragma once

#include "modes/check/plan.hpp"

namespace pgpvac::check {

// With the advice that fits that part.
void report(workers::ProblemLog& problems, const Part& part, const Damage& damage,
            bool repaired = false, std::uint64_t count = 1);

// After a check. Where most of a table's rows seem damaged, what they were held against is more
// likely wrong than they are. Marks those tables, and reports them.
void suspect_descriptions(const Plan& plan, workers::ProblemLog& problems);
inline constexpr std::string_view kWhenDescriptionIsSuspect =
    "Compare the table's rows in pg_class and pg_attribute, pg_xact, and pg_controldata's next XID "
    "with a backup's. If the table's rows really are damaged, --repair --discard-damaged --force "
    "gives them up.";

std::vector<TableReport> table_reports(const cluster::Cluster& cluster, const Plan& plan);

}  // namespace pgpvac::check
