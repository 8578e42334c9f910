// All that a vacuum will do, settled before anything is written. Workers inherit it by forking.
#pragma once

#include "commit/batcher.hpp"
#include "index/access_method.hpp"
#include "modes/vacuum/relation_files.hpp"
#include "modes/vacuum/settings.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::vacuum {

struct IndexJob : RelationFiles {
  const index::AccessMethod* method = nullptr;  // null if it cannot be cleaned
  bool foreign = false;                         // the reason is that its method is an extension's
  // The blocks of a table's indexes are numbered through, so that one cursor deals them all out.
  std::uint64_t first_block = 0;
  std::size_t number = 0;  // among all indexes of the run

  std::uint32_t blocks_to_sweep() const {
    return method != nullptr && method->holds_tids() ? end.value : 0;
  }
};

struct TableJob : RelationFiles {
  const catalog::Database* database = nullptr;
  std::size_t number = 0;  // its place in the plan
  bool skipped = false;    // a problem says why
  TableSettings settings;
  bool decodable = false;   // logical decoding reads it
  bool keeps_dead = false;  // some index cannot be cleaned, or must not be
  std::vector<IndexJob> indexes;
  std::uint64_t index_blocks = 0;

  bool logged() const { return relation->persistence == catalog::Persistence::permanent; }
  // The most pages that its passes read.
  std::uint64_t weight() const {
    return std::uint64_t{end.value} * (indexes.empty() ? 1 : 2) + index_blocks;
  }
};

struct Plan {
  std::vector<TableJob> tables;
  std::size_t index_count = 0;
  PageCosts costs;
  bool only_toast = true;

  // To the user, a TOAST table is part of its owner.
  bool counts(const TableJob& job) const {
    return only_toast || job.relation->kind != catalog::Kind::toast;
  }
};

// The cluster that a vacuum works on.
struct Subject {
  const datadir::DataDirectory& directory;
  const datadir::Configuration& configuration;
  mvcc::Transactions& transactions;
  const std::vector<catalog::Database>& databases;
  workers::ProblemLog& problems;
};

// What cannot be vacuumed is a problem; a file that cannot be read, an Error.
Plan make_plan(const Subject& subject, std::span<const catalog::TableRef> tables,
               const Options& options, unsigned jobs);

}  // namespace pgpvac::vacuum
