// Writing rows as COPY text: the live ones for --export, and dead ones for --salvage. It only reads
// the cluster.
//
// When one of these functions returns, the files are complete. After an exception no unfinished one
// is left. A request to stop is thrown as workers::Stopped.
#pragma once

#include <span>

#include "cluster/cluster.hpp"
#include "modes/export/request.hpp"
#include "workers/problem_log.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::row_export {

// Reads what remains of the catalogs into `cluster`, and exports the selected tables.
Result export_selection(cluster::Cluster& cluster, const Request& request,
                        const workers::Runtime& runtime, workers::ProblemLog& problems);

// For a run that has read the catalogs and chosen tables. A TOAST table stands for its owner.
Result export_tables(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables,
                     const Request& request, const workers::Runtime& runtime,
                     workers::ProblemLog& problems);

// `toast_file` may be empty.
Result export_file(const std::string& heap_file, const std::string& toast_file,
                   const Request& request, const workers::Runtime& runtime,
                   workers::ProblemLog& problems);

// The flags that replay this cluster's WAL and vacuum nothing, for advice.
std::string_view recovery_flags(const cluster::Cluster& cluster);

}  // namespace pgpvac::row_export
