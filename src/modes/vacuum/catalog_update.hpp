// Recording a run's results in pg_class and pg_database, in place. For the leader, once all that
// the workers wrote is in the files.
#pragma once

#include <map>

#include "catalog/catalog.hpp"
#include "commit/horizons.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::vacuum {

// By database, which is zero for shared catalogs, and relation. A horizon that is invalid, or
// older than the row's, leaves the row's as it is.
using NewStatistics = std::map<std::pair<Oid, Oid>, catalog::Statistics>;

// Changes the rows of a catalog for which `edit` returns true; it is handed a copy of the row's
// values. It sees every row that is visible or that a prepared transaction has added.
void edit_rows(const catalog::Source& source, commit::Batcher& writer, RelFileLocator table,
               Oid table_oid,
               const std::function<bool(const HeapTuple&, MutableBytes values)>& edit);

// Updates every database whose relations were read, and returns the horizons that all rows of
// pg_database then allow. A database whose pg_class is damaged keeps its old ones.
std::optional<commit::ClusterHorizons> update_catalogs(
    const catalog::Source& source, commit::Batcher& writer,
    const std::vector<catalog::Database>& databases, const NewStatistics& statistics,
    workers::ProblemLog& problems);

}  // namespace pgpvac::vacuum
