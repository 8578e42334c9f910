// Exports the rows that a vacuum would remove. It only reads the cluster.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "catalog/selection.hpp"
#include "workers/problem_log.hpp"

namespace pgpvac::row_export {

// The tables whose dead rows are lost when `vacuumed` are vacuumed. A TOAST table stands for its
// owner. System catalogs count only if the selection asks for them by name.
std::vector<catalog::TableRef> tables_at_risk(std::span<const catalog::TableRef> vacuumed,
                                              const Selection& selection);

struct Subject {
  const datadir::DataDirectory& directory;
  mvcc::Transactions& transactions;
  workers::ProblemLog& problems;
};

struct Result {
  std::map<const catalog::Relation*, std::uint64_t> rows;  // of the tables that had dead ones
  std::vector<std::string> notes;
};

// Called before each page. It may throw to give the export up.
using PageCallback = std::function<void(std::size_t table, BlockNumber block)>;

// On return the files are durable. After an exception no unfinished one is left.
Result export_dead_rows(const Subject& subject, std::span<const catalog::TableRef> tables,
                        const std::string& folder, const PageCallback& before_page);

}  // namespace pgpvac::row_export
