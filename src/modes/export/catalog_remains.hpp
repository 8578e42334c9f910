// Databases and their tables, from what remains of the catalogs. Where a catalog is lost, the
// folders and files themselves tell as much as they can.
#pragma once

#include "catalog/selection.hpp"
#include "modes/export/cluster_reader.hpp"
#include "modes/export/file_shape.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::row_export {

// A file with rows that no catalog knows.
struct StrayFile {
  std::string database;  // empty if pg_database is whole and does not have the folder's
  std::string path;
  FileShape shape;
  bool is_suspect = false;  // a catalog is damaged or out of date, so it may be a live table's
};

struct CatalogRemains {
  // All of them. Only those that are selected have relations; template0 must be named for that.
  std::vector<catalog::Database> databases;
  std::vector<StrayFile> strays;
};

// An Error only if there is no database at all, or for one that is named and does not exist.
CatalogRemains read_catalog_remains(ClusterReader& reader, const Selection& selection,
                                    workers::ProblemLog& problems);

// Enters damage that a database's catalogs have. `database` may be empty.
void report_catalog_damage(workers::ProblemLog& problems, std::string_view database,
                           const Damage& damage);

}  // namespace pgpvac::row_export
