// Trying --columns on a sample of the tuples, so that a wrong list is told at once, and not after
// the whole table has been written as raw bytes.
#pragma once

#include "modes/export/request.hpp"
#include "modes/export/table_job.hpp"

namespace pgpvac::row_export {

// Throws an Error if hardly any tuple fits the job's fields. A list of only the first columns
// passes, since it gives their values, unless the rows are about to be destroyed.
void require_fitting_columns(const TableJob& job, const Request& request);

}  // namespace pgpvac::row_export
