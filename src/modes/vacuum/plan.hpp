// All that a vacuum will do, decided before anything is written. Workers inherit it by forking.
#pragma once

#include "cluster/cluster.hpp"
#include "index/access_method.hpp"
#include "modes/vacuum/settings.hpp"
#include "storage/relation_files.hpp"
#include "workers/block_loop.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::vacuum {

// A table or an index, with its files as they are before the run.
struct RelationJob : storage::RelationFiles {
  const catalog::Relation* relation = nullptr;

  // Of its maps, once they cover all of it. An index has no visibility map.
  std::uint64_t map_pages() const;
};

struct IndexJob : RelationJob {
  const index::AccessMethod* method = nullptr;  // null if it cannot be cleaned
  bool foreign = false;                         // the reason is that its method is unknown
  std::string obstacle;    // why it is foreign, if its method is known all the same
  std::size_t number = 0;  // among all indexes of the run

  bool holds_tids() const { return method != nullptr && method->vacuumer != nullptr; }
  std::uint32_t blocks_to_sweep() const { return holds_tids() ? end.value : 0; }
};

struct TableJob : RelationJob {
  const catalog::Database* database = nullptr;
  std::size_t number = 0;  // its place in the plan
  bool skipped = false;    // a problem says why
  TableSettings settings;
  bool in_wal = false;      // its changes go into the WAL
  bool decodable = false;   // logical decoding reads it
  bool keeps_dead = false;  // some index cannot be cleaned, or must not be
  std::vector<IndexJob> indexes;
  workers::BlockNumbering index_blocks;  // those to sweep, in the order of `indexes`

  bool logged() const { return relation->persistence == catalog::Persistence::permanent; }
  Xid oldest_xmin() const { return settings.rules.cutoffs.oldest_xmin; }
  // The most pages that its passes read.
  std::uint64_t weight() const {
    return std::uint64_t{end.value} * (indexes.empty() ? 1 : 2) + index_blocks.size();
  }
};

struct Plan {
  std::vector<TableJob> tables;
  std::size_t index_count = 0;
  Costs costs;
  bool only_toast = true;
  // Set if a file of these relations cannot be written. Only a dry run can do without that right.
  std::optional<Error> write_error;

  // Whether the progress display counts it. To the user, a TOAST table is part of its owner.
  bool counts(const TableJob& job) const {
    return only_toast || job.relation->kind != catalog::Kind::toast;
  }
  // How many of `jobs` workers the tables' parallel_workers can keep busy.
  unsigned useful_jobs(unsigned jobs) const;
};

// The cost settings for work on these tables.
Costs costs_of(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables);

// What cannot be vacuumed goes to `problems`. A file that cannot be read is an Error.
Plan make_plan(const cluster::Cluster& cluster, std::span<const catalog::TableRef> tables,
               const Request& request, workers::ProblemLog& problems);

}  // namespace pgpvac::vacuum
