// Describing a table's rewrite from the catalogs and the sizes of its files. No page of the table
// is read.
#pragma once

#include <map>
#include <optional>

#include "catalog/columns.hpp"
#include "catalog/selection.hpp"
#include "cluster/cluster.hpp"
#include "modes/rewrite/job.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::rewrite {

class Planner {
 public:
  Planner(const cluster::Cluster& cluster, bool only_indexes, workers::ProblemLog& problems)
      : cluster_(cluster), only_indexes_(only_indexes), problems_(problems) {}

  // Damage goes to the problems, and makes the job a damaged one. A file that cannot be read is an
  // Error.
  TableJob plan(catalog::TableRef ref);

 private:
  struct DatabaseFacts {
    std::optional<catalog::Columns> columns;
    std::string obstacle;  // to all of its tables
  };

  const DatabaseFacts& facts_of(const catalog::Database& database);
  Part measure(const catalog::Database& database, const catalog::Relation& relation) const;
  Part heap_part(const TableJob& job, const catalog::Columns& columns,
                 const catalog::Relation& table) const;
  Part index_part(const TableJob& job, const catalog::Columns& columns,
                  const catalog::Relation& index, std::size_t heap) const;
  std::string obstacle_in(const TableJob& job, const catalog::Relation& relation) const;
  std::string obstacle_of(const TableJob& job) const;

  const cluster::Cluster& cluster_;
  bool only_indexes_;
  workers::ProblemLog& problems_;
  std::map<Oid, DatabaseFacts> databases_;
};

// Names a table that is not rewritten, with the damage in one of its relations.
void report_damage(workers::ProblemLog& problems, const TableJob& job,
                   const catalog::Relation& relation, const Damage& damage);
// The statement with which the server does the job.
std::string sql_instead(const TableJob& job, bool only_indexes);

}  // namespace pgpvac::rewrite
