// The commit of a rewrite empties the table's old file at once, and reaches pg_class's file only
// with the next checkpoint. If the WAL between the two is lost, pg_class names the empty file, and
// the only copy of the rows lies in a file that looks orphaned.
#pragma once

#include "cluster/cluster.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

// A file without a relation that starts with a heap page.
struct StrayHeap {
  std::string path;
  Oid number;
  std::size_t columns = 0;  // of its first tuple
};

struct EmptiedRelations {
  std::optional<std::string> doubt;      // why the database's files must all stay
  std::vector<workers::Finding> losses;  // tables that had pages, and the file that may hold them
};

// `strays` are that database's.
EmptiedRelations find_emptied_relations(const cluster::Cluster& cluster,
                                        const catalog::Database& database,
                                        std::span<const StrayHeap> strays);

}  // namespace pgpvac::check
