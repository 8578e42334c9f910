// Exports the rows that a vacuum would remove. It only reads the cluster.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "workers/problem_log.hpp"
#include "workers/runtime.hpp"

namespace pgpvac::row_export {

// The tables whose dead rows are lost when `vacuumed` are vacuumed. A TOAST table stands for its
// owner. System catalogs count only if the selection asks for them by name.
std::vector<catalog::TableRef> tables_at_risk(std::span<const catalog::TableRef> vacuumed,
                                              const Selection& selection);

struct Result {
  std::map<const catalog::Relation*, std::uint64_t> rows;  // of the tables that had dead ones
  std::vector<std::string> notes;

  std::uint64_t rows_of(const catalog::Relation& table) const {
    const auto found = rows.find(&table);
    return found != rows.end() ? found->second : 0;
  }
};

// On return the files are durable. After an exception no unfinished one is left. A request to stop
// is thrown as workers::Stopped.
Result export_dead_rows(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables,
                        const std::string& folder, const workers::Runtime& runtime,
                        workers::ProblemLog& problems);

}  // namespace pgpvac::row_export
