// What must hold before the catalogs' silence about a file is believed. A lost page of pg_class
// makes a table's files look just like a crashed rewrite's.
#pragma once

#include <set>

#include "cluster/cluster.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::check {

// Why no file of this cluster can be taken for an orphan now, if there is a reason.
std::optional<std::string> doubt_about_cluster(const cluster::Cluster& cluster,
                                               std::span<const workers::Finding> damage);

// The file numbers that a database has given out. They are compared across its tablespaces, which
// can only keep more files.
struct FileNumbers {
  RelationMapper mapper;
  // By pg_class rows that are visible, or that a prepared transaction has inserted or deleted, and
  // by the lists of files in the prepared transactions' own files.
  std::set<Oid> in_use;

  bool uses(Oid number) const { return mapper.has_file(number) || in_use.contains(number); }
};

// These three read their catalogs anew and strictly, and hold them against others that name the
// same objects. They throw Damage at any doubt.
FileNumbers file_numbers_of(const cluster::Cluster& cluster, const catalog::Database& database);
FileNumbers shared_file_numbers(const cluster::Cluster& cluster);
// All databases that exist, are half dropped, or have a prepared transaction.
std::set<Oid> databases_in_use(const cluster::Cluster& cluster);

}  // namespace pgpvac::check
