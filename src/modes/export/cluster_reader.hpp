// A cluster's files, for a reader that stops at no damage.
#pragma once

#include "modes/export/outcomes.hpp"

namespace pgpvac::row_export {

class ClusterReader {
 public:
  // A folder that holds a database's files in one tablespace.
  struct Folder {
    Oid tablespace;
    Oid database;
  };

  // Reads the WAL of a cluster that awaits recovery. Throws Stopped.
  ClusterReader(const cluster::Cluster& cluster, const workers::Runtime& runtime);
  ClusterReader(const ClusterReader&) = delete;
  ClusterReader& operator=(const ClusterReader&) = delete;
  ~ClusterReader() = default;

  const cluster::Cluster& cluster() const { return cluster_; }
  Outcomes& outcomes() { return outcomes_; }

  storage::SurvivingFork find(RelFileLocator relation);
  // Those of all databases. The one of the shared catalogs is not among them.
  std::vector<Folder> folders();
  // The main forks in a folder, by rising file number.
  std::vector<RelFileLocator> files_in(Folder folder);

  // For reading catalogs. It must not outlive this object.
  catalog::Source source(catalog::DamageHandler on_damage);

 private:
  std::vector<Oid> numbers_in(const std::string& folder);
  std::vector<storage::SurvivingFork> all_tables();
  void scan(RelFileLocator table, const catalog::TupleVisitor& visit,
            const catalog::DamageHandler& on_damage);

  const cluster::Cluster& cluster_;
  const workers::Requests& requests_;
  storage::ForkFinder finder_;
  Outcomes outcomes_;
};

// Why the blocks of one of the fork's gaps cannot be read.
Damage describe_gap(const storage::SurvivingFork& fork, BlockRange gap);

}  // namespace pgpvac::row_export
