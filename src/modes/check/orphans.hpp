// Files that have a relation's name, but belong to no relation. A crash leaves them behind, and the
// server never removes them. A wrong removal would destroy a table, so any doubt keeps a file.
#pragma once

#include "cluster/cluster.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

// All forks and segments of one relation, or all files in the folder of a database that is gone.
struct OrphanFiles {
  Orphan summary;
  RelFileLocator locator;          // for a whole folder, its file number is zero
  std::vector<std::string> paths;  // absolute
};

struct Orphans {
  // Files for which no relation was found, and which must stay all the same.
  struct Doubt {
    std::string reason;
    std::vector<Orphan> kept;
  };

  std::vector<OrphanFiles> found;  // the largest first
  std::vector<Doubt> doubts;
  std::vector<workers::Finding> losses;  // of tables whose rows seem to lie in such a file

  bool empty() const { return found.empty(); }
};

// The cluster's catalogs have been read, and `damage` is all that a check of whole databases has
// found. It searches the databases whose relations were read. With `whole_cluster`, it also
// searches the shared catalogs' folder, and looks for folders without a database.
Orphans find_orphans(const cluster::Cluster& cluster, std::span<const workers::Finding> damage,
                     bool whole_cluster);

}  // namespace pgpvac::check
